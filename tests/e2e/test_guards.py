"""The safety guards, fed by a real API server and a real Prometheus."""

import json
import threading
import time

import pytest

import past
from expected import target_for
from laptop import published, run, snug
from scene import NOW, eventually, hour_of, spike
from testbed import objects, rbac
from testbed.api import ApiError
from testbed.gateway import Gateway
from testbed.pod_metrics import steady
from testbed.time_series import MEMORY_METRIC, TimeSeries, info
from testbed.units import GI, HOUR, MI, MINUTE, quantity


def limited(cpu, memory, memory_limit=None):
    """A container whose limits are its requests, unless it has a `memory_limit`."""
    container = objects.container(cpu=cpu, memory=memory, limit=memory_limit or memory)
    container["resources"]["limits"]["cpu"] = cpu
    return container


def verdicts(scene):
    """The last column of `snug status`, by VPA."""
    header, *rows = snug(scene, "status").stdout.partition("\n\n")[0].splitlines()
    return {row.split()[0]: row[header.index("VERDICT") :] for row in rows}


@pytest.mark.parametrize("policy", ["classic", "adaptive"])
def test_a_quota_admits_every_pod_at_its_capped_target(scene, policy):
    hard = {"requests.memory": "4Gi"}
    quota = objects.new("v1", "ResourceQuota", scene.name, "team", spec={"hard": hard})
    quota = scene.api.create(quota)

    def count(used):
        """As the quota controller does. Admission only ever adds."""
        scene.api.patch_status(quota, {"hard": hard, "used": {"requests.memory": str(used)}})

    def admits(workload, memory):
        try:
            scene.add_pod(workload, objects.container(memory=str(memory)))
        except ApiError as refusal:
            if "exceeded quota: team" not in str(refusal):
                raise
            return False
        return True

    web = scene.workload("web", objects.container(memory="1Gi"), replicas=0)
    scene.api.patch(web.controller, {"spec": {"replicas": 2}})
    count(GI)  # of pods that no VPA sizes
    for _ in range(2):
        eventually(lambda: admits(web, GI), True)
    rbac.grant(scene.api, scene.account.user, [rbac.rule([""], "resourcequotas", "list watch")])
    scene.start("--fit-quotas", f"--policy={policy}")
    scene.play(hour_of(web.pods, 3 * GI))

    # The two replicas share the 3Gi that the others leave.
    share = 3 * GI // 2
    scene.expect_memory(share)
    scene.await_event("TargetCapped", "lowered to 1.50Gi to fit ResourceQuota team")
    uncapped = int(quantity(scene.recommendations("web")["app"]["uncappedTarget"]["memory"]))
    assert uncapped > 3 * GI

    for old, used in zip(list(web.pods), (2 * GI, GI + share), strict=True):
        scene.remove_pod(web, old)
        count(used)
        scene.snug.wait_loops(2)
        assert not admits(web, uncapped)
        eventually(lambda: admits(web, scene.memory_target("web")), True)
    requests = [pod["spec"]["containers"][0]["resources"]["requests"] for pod in web.pods]
    assert [quantity(request["memory"]) for request in requests] == [share, share]
    assert not admits(web, MI)


@pytest.mark.parametrize("policy", ["classic", "adaptive"])
def test_recommend_does_not_cut_a_container_that_keeps_being_killed(prometheus, policy):
    """Both show 300Mi at every scrape, but one runs into its 1Gi limit each hour between two."""
    namespace, times = f"killed-{policy}", past.TWO_DAYS
    for pod in ("calm-0", "killed-0"):
        names = {"namespace": namespace, "pod": pod, "container": "app"}
        prometheus.write(past.steady(namespace, pod, memory=300 * MI))
        prometheus.write(
            info(f"kube_pod_container_resource_{kind}", times, GI, resource="memory", **names)
            for kind in ("requests", "limits")
        )
    restarts = [(at - times.start + HOUR // 2) // HOUR for at in times]
    reason = "kube_pod_container_status_last_terminated_reason"
    prometheus.write(
        [
            TimeSeries("kube_pod_container_status_restarts_total", names, times, restarts),
            info(reason, times[30:], reason="OOMKilled", **names),
        ]
    )
    flags = [*past.reading(prometheus, namespace), f"--policy={policy}"]
    workloads = json.loads(run("recommend", "-ojson", *flags).stdout)["workloads"]
    calm, killed = (workload["containers"][0] for workload in workloads)
    assert (calm["oom_kills"], killed["oom_kills"]) == (0, 48)
    assert quantity(calm["target"]["memory"]) < GI / 2
    # A kill calls for 20% more, and the same kill again for no more than that.
    assert 1.2 * GI <= quantity(killed["target"]["memory"]) < 1.5 * GI

    # The API server refuses a request above its limit.
    (patched,) = workloads[1]["patch"]["spec"]["template"]["spec"]["containers"]
    request, limit = (quantity(patched["resources"][k]["memory"]) for k in ("requests", "limits"))
    assert 1.2 * GI <= request <= limit
    assert "48 OOM kills seen" in run("recommend", *flags).stdout


def test_live_signals_tell_of_throttling_and_cache_and_an_outage_stops_nothing(scene, prometheus):
    """The two are alike to metrics-server. Prometheus knows more of one."""
    seen, unseen = (scene.workload(n, limited("500m", "1Gi", "2Gi")) for n in ("seen", "unseen"))
    names = {"namespace": scene.name, "pod": objects.name_of(seen.pods[0]), "container": "app"}
    now = int(time.time())
    times = range(now - 10 * MINUTE, now + 5 * MINUTE, 30)

    def counter(metric, per_second):
        return TimeSeries(metric, names, times, [per_second * (at - times.start) for at in times])

    prometheus.write(
        [
            counter("container_cpu_cfs_periods_total", 10),
            counter("container_cpu_cfs_throttled_periods_total", 5),
            info(MEMORY_METRIC, times, 1536 * MI, **names),
            info("container_memory_total_active_file_bytes", times, 1280 * MI, **names),
            info("container_memory_rss", times, 256 * MI, **names),
        ]
    )
    with Gateway(prometheus) as gateway:
        queries, down = [], threading.Event()

        def note(exchange, parameters):
            queries.extend(parameters["query"])
            return down.is_set() and not exchange.reply(503, b"down", "text/plain")

        gateway.intercept = note
        address = f"--prometheus-address={gateway.url}"
        service = scene.start("--policy=adaptive", "--live-signals", address)
        # None is asked again before it has been answered.
        service.wait_for("three polls", lambda: queries and min(map(queries.count, queries)) >= 3)
        assert len(set(queries)) == 3
        scene.play(hour_of(seen.pods + unseen.pods, 1536 * MI, cores=0.1, end=NOW - MINUTE))

        # Twice the limit that throttles it, and no more memory for the cache to fill.
        eventually(lambda: scene.target("seen").get("cpu"), "1")
        assert scene.memory_target("seen") == GI
        eventually(lambda: scene.memory_target("unseen") > 1536 * MI, True)
        assert scene.target("unseen")["cpu"] == "500m"

        down.set()
        service.wait_for("the warning", lambda: "the guards go by usage alone" in service.log())
        service.wait_loops(16)  # by when the last answer is too old
        scene.play(spike(unseen.pods[0], 1900 * MI))
        eventually(lambda: scene.memory_target("unseen") > 1900 * MI, True)
        assert scene.target("seen")["cpu"] == "1"


def java(memory):
    options = [{"name": "JAVA_TOOL_OPTIONS", "value": "-Xmx2g"}]
    return objects.container(cpu="600m", memory=memory, limit=memory) | {"env": options}


# That heap, a tenth more and 300Mi: 2.49Gi.
HEAP_AND_OVERHEAD = pytest.approx(2 * GI * 1.1 + 300 * MI, abs=2)


def test_a_declared_heap_holds_the_target_once_there_is_history_for_a_cut(scene):
    web = scene.workload("web", java("4Gi"))
    scene.start("--policy=adaptive")

    def play(start, end):
        scene.play(steady(web.pods, start, end, cores=0.5, memory=500 * MI))

    play(NOW - 26 * HOUR, NOW - 3 * HOUR)
    scene.await_event("TargetGuarded", "kept at the present 4.00Gi until there is a day")
    assert scene.memory_target("web") == 4 * GI
    eventually(lambda: verdicts(scene), {"web": "wait (short history)"})

    play(NOW - 3 * HOUR, NOW)
    scene.expect_memory(HEAP_AND_OVERHEAD)
    why = "raised to 2.49Gi so that the limit holds the heap"
    scene.await_event("TargetGuarded", why)
    assert scene.snug.terminate() == 0
    assert why in " ".join(snug(scene, "explain", "web").stdout.split())
    assert verdicts(scene) == {"web": "can shrink (heap)"}


def test_status_guards_the_targets_that_classic_published(scene):
    """Each has used 500m and 1Gi for a week."""
    published(scene, "java", java("2600Mi"))
    published(scene, "free", objects.container(cpu="515m", memory="1200Mi"))
    published(scene, "pinned", limited("515m", "1200Mi"))
    assert verdicts(scene) == {
        "java": "fits (heap)",
        "free": "needs more",  # 587m is 14% above its request
        "pinned": "needs more (CPU limit)",
    }
    items = {i["vpa"]: i for i in json.loads(snug(scene, "status", "-ojson").stdout)["items"]}
    memory, cpu = items["java"]["memory"], items["pinned"]["cpu"]
    assert (memory["published"], memory["safe_target"]) == (target_for(GI), HEAP_AND_OVERHEAD)
    assert (cpu["published"], cpu["safe_target"], cpu["guard"]) == (587, 2 * 515, "cpu_limit")
    assert items["free"]["cpu"]["target"] == 587


def test_a_container_pinned_at_its_cpu_limit_gets_twice_as_much(scene):
    web = scene.workload("web", limited("100m", "1Gi"))
    scene.start("--policy=adaptive")
    scene.play(hour_of(web.pods, 300 * MI, cores=0.1))
    eventually(lambda: scene.target("web").get("cpu"), "200m")
    scene.await_event("TargetGuarded", "raised to 200m so that the CPU limit does not throttle it")
    assert scene.snug.terminate() == 0
    assert verdicts(scene) == {"web": "needs more (CPU limit, short history)"}
