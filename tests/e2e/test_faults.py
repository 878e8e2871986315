"""A misbehaving API server costs a log line and a metric, and no status, history or OOM kill."""

import re
from functools import partial

import pytest

from expected import target_after_kill, target_for
from scene import NOW, QUIET, REQUEST, Scene, eventually, spike, stored_history
from testbed import rbac
from testbed.fault_proxy import (
    answer_with,
    cut_short,
    lose_reply,
    refuse,
    relay,
    stay_silent,
    truncate,
    watch_error,
)
from testbed.pod_metrics import to_json
from testbed.protobuf import PROTOBUF
from testbed.tunnel import Tunnel
from testbed.units import GI

POD_WATCH = r"GET /api/v1/.*/pods\?.*watch="
POD_LIST = r"GET /api/v1/.*/pods\?(?!.*watch=)"
METRICS = r"GET /apis/metrics\.k8s\.io/.*/pods"
STATUS_WRITE = r"PATCH .*/status"

BAD_REPLIES = {
    "500": refuse(500),
    "cut short": cut_short,
    "truncated": truncate,
    "a login page": answer_with(b"<html>Please sign in</html>", "text/html"),
    "no list": answer_with(b'"maintenance"'),
    "deep nesting": answer_with(b'{"items":[{"metadata":' + b"[" * 100_000),
    "a giant length": answer_with(b"k8s\0\x12\xff\xff\xff\xff\xff\xff\xff\x7f", PROTOBUF),
}


@pytest.fixture(scope="module", autouse=True)
def cut_off(plane, metrics_server):
    """A scene whose connection fell silent just before an OOM kill.

    Noticing that takes 45 s, which pass while this file's other tests run.
    """
    scene = Scene(plane, metrics_server, "half-open")
    with Tunnel(plane) as tunnel:
        scene.connect(cluster={"proxy-url": tunnel.url})
        web = scene.quiet_web()
        tunnel.go_half_open()
        scene.oom_kill(web.pods[0], NOW)
        yield scene
        scene.close()


def failures(scene, feed):
    return scene.snug.metric("snug_feed_failures_total", feed=feed)


def expect_kill_counted_once(scene):
    scene.expect_memory(target_after_kill(REQUEST))
    assert scene.snug.metric("snug_oom_kills_total", outcome="counted") == 1


def wait_for_hits(rule, count=1):
    eventually(lambda: len(rule.hits) >= count, True)


@pytest.mark.parametrize("fault", [refuse(410), watch_error(410)], ids=["as a code", "as an event"])
def test_an_expired_watch_is_made_up_for_by_a_list(scene, proxy, fault):
    web = scene.quiet_web()
    doomed = scene.workload("doomed")
    eventually(lambda: list(scene.conditions("doomed")), ["RecommendationProvided"])

    def miss_some_changes(exchange, fetch):
        scene.oom_kill(web.pods[0], NOW)
        scene.remove_pod(doomed, doomed.pods[0])
        fault(exchange, fetch)

    with (
        proxy.injecting(POD_WATCH, miss_some_changes, times=1),
        proxy.injecting(POD_LIST, relay) as lists,
    ):
        proxy.drop_connections()
        expect_kill_counted_once(scene)
    assert lists.hits
    eventually(lambda: "NoPodsMatched" in scene.conditions("doomed"), True)


@pytest.mark.parametrize("name", BAD_REPLIES)
def test_a_bad_list_of_pods_changes_nothing(scene, proxy, name):
    web = scene.quiet_web()
    writes = len(scene.writes())
    with (
        proxy.injecting(POD_WATCH, refuse(410), times=1),
        proxy.injecting(POD_LIST, BAD_REPLIES[name], times=1),
        proxy.injecting(POD_LIST, relay) as next_list,
    ):
        proxy.drop_connections()
        wait_for_hits(next_list)
        scene.snug.wait_loops(2)
    assert len(scene.writes()) == writes

    scene.oom_kill(web.pods[0], NOW)
    expect_kill_counted_once(scene)


def test_a_malformed_watch_is_opened_again(scene, proxy):
    web = scene.quiet_web()
    with proxy.injecting(POD_WATCH, answer_with(b"\xff\xff\xff\xffgarbage", PROTOBUF), 1) as rule:
        proxy.drop_connections()
        wait_for_hits(rule)
    scene.oom_kill(web.pods[0], NOW)
    expect_kill_counted_once(scene)
    assert failures(scene, "pods") >= 2  # one is the dropped connection


def test_bad_metrics_replies_are_counted_and_ridden_out(scene, proxy):
    web = scene.quiet_web()
    for name, fault in BAD_REPLIES.items():
        before = failures(scene, "metrics")
        with proxy.injecting(METRICS, fault, times=1) as rule:
            wait_for_hits(rule)
        scene.snug.wait_loops(1)
        # A broken connection may be retried within the loop, and then no fetch has failed.
        assert failures(scene, "metrics") == before + 1 or fault is cut_short, name
        assert scene.memory_target("web") == target_for(QUIET), name
    scene.play(spike(web.pods[0], GI))
    scene.expect_memory(target_for(GI))


def test_one_malformed_sample_does_not_cost_the_others(scene, proxy):
    web = scene.quiet_web()
    reply = to_json(spike(web.pods[0], 7777777, at=NOW - 1) + spike(web.pods[0], GI))
    with proxy.injecting(METRICS, answer_with(reply.replace(b"7777777", b"plenty")), times=1):
        scene.expect_memory(target_for(GI))
    assert scene.snug.metric("snug_feed_rejected_objects_total", feed="metrics") == 1


def test_retry_after_is_obeyed(scene, proxy):
    web = scene.quiet_web()
    with proxy.injecting(STATUS_WRITE, refuse(429, retry_after=1), times=1) as rule:
        scene.oom_kill(web.pods[0], NOW)
        expect_kill_counted_once(scene)
    (refused,) = rule.hits
    retried = max(at for at, request in proxy.seen if re.search(STATUS_WRITE, request))
    assert retried - refused >= 1


def test_failed_writes_are_made_again(scene, proxy):
    web = scene.quiet_web("--checkpoint-interval=1h")
    with proxy.injecting("^(PATCH|POST) ", refuse(500)):
        scene.play(spike(web.pods[0], GI))
        for kind in ("status", "checkpoint"):
            failed = partial(scene.snug.metric, "snug_writes_total", kind=kind, result="error")
            scene.snug.wait_for(f"a failed {kind} write", failed)
    scene.expect_memory(target_for(GI))
    eventually(scene.saved_samples, 61)


def test_a_checkpoint_whose_creation_went_unanswered_is_not_doubled(scene, proxy):
    with proxy.injecting("POST .*checkpoints", lose_reply, times=1) as rule:
        web = scene.quiet_web()
        wait_for_hits(rule)
    scene.play(spike(web.pods[0], GI))
    scene.restart("SIGTERM")
    scene.expect_memory(target_for(GI))
    assert [saved["status"]["totalSamplesCount"] for saved in scene.checkpoints()] == [61]


def test_an_unanswered_metrics_request_holds_up_neither_kills_nor_sigterm(scene, proxy):
    web = scene.quiet_web()
    with proxy.injecting(METRICS, stay_silent) as rule:
        wait_for_hits(rule)
        scene.oom_kill(web.pods[0], NOW)
        expect_kill_counted_once(scene)
        eventually(scene.snug.healthy, False)
        assert scene.snug.terminate() == 0


def test_a_missing_permission_is_named_and_awaited(scene):
    missing = [rule for rule in rbac.RECOMMENDER_RULES if "cronjobs" in rule["resources"]]
    account = scene.plane.account([r for r in rbac.RECOMMENDER_RULES if r not in missing])
    scene.connect({"token": account.token})
    scene.workload("web", kind="CronJob")
    scene.store("web", stored_history(4 * GI))
    snug = scene.launch()
    snug.wait_for("a refusal", lambda: failures(scene, "cronjobs"))
    assert re.search("cronjobs.*forbidden", snug.log())

    rbac.grant(scene.api, account.user, missing)
    scene.expect_memory(target_for(4 * GI))
    eventually(lambda: list(scene.conditions("web")), ["RecommendationProvided"])


def test_missing_crds_are_named_and_awaited(scene, proxy):
    scene.workload("web")
    scene.store("web", stored_history(4 * GI))
    with proxy.injecting("/apis/autoscaling.k8s.io/", refuse(404)):
        snug = scene.launch()
        snug.wait_for("a failure", lambda: failures(scene, "verticalpodautoscalers"))
        assert re.search("verticalpodautoscalers.*(CRD|CustomResourceDefinition)", snug.log())
    scene.expect_memory(target_for(4 * GI))


def test_a_half_open_connection_is_replaced(cut_off):
    cut_off.snug.wait_for("the kill", lambda: cut_off.memory_target("web") > GI, seconds=180)
    expect_kill_counted_once(cut_off)


# Last, because it would end the half-open connection too.
def test_the_api_server_restarts(scene):
    web = scene.quiet_web()
    scene.plane.api_server.kill()
    try:
        scene.snug.wait_for("a failure", lambda: failures(scene, "metrics"))
    finally:
        scene.plane.start_api_server()
    scene.oom_kill(web.pods[0], NOW)
    expect_kill_counted_once(scene)
    scene.play(spike(web.pods[0], 3 * GI, at=NOW + 1))
    scene.expect_memory(target_for(3 * GI))
    eventually(scene.saved_samples, 61)


def test_empty_metrics_are_reported_only_while_pods_run(scene):
    web = scene.workload("web", replicas=0)
    scene.start().wait_loops(2)
    assert scene.snug.metric("snug_empty_metrics_replies_total") == 0
    scene.add_pod(web)
    eventually(lambda: scene.snug.metric("snug_empty_metrics_replies_total") > 20, True)
    assert scene.snug.log().count("empty reply although pods are running") == 1
    assert scene.snug.healthy()
