"""Stored history: upstream's format in both directions, and nothing lost or destroyed."""

import pytest

from expected import AFTER_AN_HOUR, target_after_kill, target_for
from scene import NOW, QUIET, REQUEST, eventually, hour_of, spike, stored_history
from testbed import fault_proxy, objects
from testbed.objects import container, name_of
from testbed.pod_metrics import steady
from testbed.units import DAY, GI, HOUR, timestamp

EXTRAS = "snug/state.v1"
NO_PERIODIC_SAVE = "--checkpoint-interval=1h"
MIDNIGHT = NOW // DAY * DAY


def test_the_stored_status_is_upstreams(scene):
    web = scene.workload("web")
    scene.start()
    start = MIDNIGHT - 3 * DAY
    first = steady(web.pods, start, start + 1, cores=0.5, memory=GI)
    second = steady(web.pods, start + DAY, start + DAY + 1, cores=1, memory=2 * GI)
    scene.play(first + second)
    eventually(scene.saved_samples, 2)

    saved = scene.checkpoint("web")
    assert name_of(saved) == "web-app"
    assert saved["status"].pop("lastUpdateTime") >= timestamp(NOW)
    # A day later weighs twice as much. A memory peak is dated at the end of its day.
    assert saved["status"] == {
        "version": "v3",
        "totalSamplesCount": 2,
        "firstSampleStart": timestamp(start),
        "lastSampleStart": timestamp(start + DAY),
        "cpuHistogram": {
            "referenceTimestamp": timestamp(start),
            "bucketWeights": {"25": 5000, "36": 10000},
            "totalWeight": pytest.approx(0.1 + 0.2),
        },
        "memoryHistogram": {
            "referenceTimestamp": timestamp(start + DAY),
            "bucketWeights": {"37": 5000, "50": 10000},
            "totalWeight": 1 + 2,
        },
    }


def test_upstreams_checkpoint_is_loaded_and_added_to(scene):
    web = scene.workload("web")
    scene.store("web", stored_history(4 * GI))
    scene.start()
    scene.play(hour_of(web.pods))
    eventually(scene.saved_samples, 7 * 1440 + 60)
    assert scene.targets("web") == {"app": {"cpu": "587m", "memory": str(target_for(4 * GI))}}
    assert len(scene.checkpoints()) == 1


def test_todays_peak_is_outside_the_status_and_survives_a_restart(scene):
    web = scene.workload("web")
    scene.start(NO_PERIODIC_SAVE)
    scene.play(hour_of(web.pods, end=NOW - HOUR // 2))
    scene.play(hour_of(web.pods, end=NOW))  # raises no target, so only SIGTERM saves it
    scene.restart("SIGTERM")
    assert scene.saved_samples() == 90
    scene.expect_memory(target_for(GI))

    saved = scene.checkpoint("web")
    assert EXTRAS in saved["metadata"]["annotations"]
    assert not saved["status"]["memoryHistogram"].get("bucketWeights")


def test_samples_served_again_after_a_restart_are_not_counted_again(scene):
    web = scene.workload("web")
    scene.start()
    scene.play(hour_of(web.pods))
    scene.restart("SIGTERM")
    scene.play(hour_of(web.pods))
    eventually(lambda: scene.recommendations("web"), {"app": AFTER_AN_HOUR})
    assert scene.snug.terminate() == 0
    assert scene.saved_samples() == 60


def test_a_peak_that_raises_the_target_is_saved_at_once(scene):
    web = scene.quiet_web(NO_PERIODIC_SAVE)
    scene.play(spike(web.pods[0], 3 * GI))
    eventually(scene.saved_samples, 61)
    scene.restart("SIGKILL")
    scene.expect_memory(target_for(3 * GI))


def test_if_upstream_wrote_in_between_its_status_wins_and_kills_stay_counted(scene):
    web = scene.quiet_web()
    scene.oom_kill(web.pods[0], NOW)
    scene.expect_memory(target_after_kill(REQUEST))
    assert scene.snug.terminate() == 0

    # Upstream replaces the status, and leaves annotations as they are.
    theirs = stored_history(QUIET, lastUpdateTime=timestamp(NOW + HOUR))
    theirs["memoryHistogram"]["totalWeight"] = 1  # so light that one more peak would decide
    scene.api.patch(scene.checkpoint("web"), {"status": None})
    scene.api.patch(scene.checkpoints()[0], {"status": theirs})
    scene.start().wait_loops(2)
    scene.expect_memory(target_for(QUIET))
    assert scene.snug.metric("snug_oom_kills_total", outcome="counted") == 0


def test_unreadable_checkpoints_are_reported_and_left_as_they_are(scene):
    def with_memory(**histogram):
        status = stored_history(4 * GI)
        status["memoryHistogram"] |= histogram
        return status

    statuses = {
        "newer": stored_history(4 * GI, version="v4"),
        "bucket": with_memory(bucketWeights={"176": 10000}),
        "weight": with_memory(totalWeight=-1),
    }
    pods = [scene.workload(name).pods[0] for name in statuses]
    stored = [scene.store(name, status) for name, status in statuses.items()]
    stored.append(scene.store("orphan", statuses["newer"]))
    scene.start("--checkpoints-gc-interval=100ms")
    scene.play(hour_of(pods))
    assert scene.snug.metric("snug_unreadable_checkpoints") == len(stored)
    for name in statuses:
        assert scene.snug.log().count(f"{name}-app") >= 1

    # New history is still kept, in other objects.
    scene.restart("SIGTERM")
    for name in statuses:
        scene.expect_memory(target_for(GI), name)
    assert [scene.api.get(checkpoint) for checkpoint in stored] == stored


def test_a_damaged_annotation_does_not_cost_the_history(scene):
    scene.workload("web")
    saved = scene.store("web", stored_history(4 * GI))
    scene.api.patch(saved, {"metadata": {"annotations": {EXTRAS: '{"cut off'}}})
    scene.start()
    scene.expect_memory(target_for(4 * GI))


def test_colliding_and_over_long_names_get_objects_of_their_own(scene):
    long = "v" * 252
    sizes = {("a-b", "c"): 1, ("a", "b-c"): 2, (f"{long}1", "c"): 3, (f"{long}2", "c"): 4}
    samples = []
    for (vpa, name), size in sizes.items():
        workload = scene.workload(f"size-{size}", container(name))
        scene.api.delete(workload.vpa)
        scene.api.create(objects.vpa(scene.name, vpa, workload.controller))
        samples += hour_of(workload.pods, size * GI)
    scene.start()
    scene.play(samples)
    scene.restart("SIGTERM")
    for (vpa, name), size in sizes.items():
        scene.expect_memory(target_for(size * GI), vpa, name)
    assert len(scene.checkpoints()) == len(sizes)


def test_a_deleted_checkpoint_is_written_again(scene):
    web = scene.quiet_web("--checkpoint-interval=200ms")
    eventually(scene.saved_samples, 60)
    scene.api.delete(scene.checkpoint("web"))
    scene.play(spike(web.pods[0], QUIET))
    eventually(scene.saved_samples, 61)


def owners(scene):
    return sorted(checkpoint["spec"]["vpaObjectName"] for checkpoint in scene.checkpoints())


def test_only_checkpoints_with_no_vpa_at_all_are_collected(scene):
    web = scene.workload("web")
    scene.workload("foreign", recommenders=[{"name": "other"}])
    for name in ("web", "foreign", "orphan"):
        scene.store(name, stored_history(GI))
    scene.start("--checkpoints-gc-interval=200ms")
    eventually(lambda: owners(scene), ["foreign", "web"])
    scene.api.delete(web.vpa)
    eventually(lambda: owners(scene), ["foreign"])


def test_nothing_is_collected_while_the_list_of_vpas_is_in_doubt(scene, proxy):
    scene.start("--checkpoints-gc-interval=100ms")
    with proxy.injecting(r"GET .*/verticalpodautoscalers(\?|/|$)", fault_proxy.refuse(500)) as rule:
        proxy.drop_connections()
        eventually(lambda: len(rule.hits) > 0, True)
        scene.workload("unseen")
        scene.store("unseen", stored_history(4 * GI))
        scene.store("orphan", stored_history(GI))
        scene.snug.wait_loops(20)
        assert owners(scene) == ["orphan", "unseen"]
    eventually(lambda: owners(scene), ["unseen"])
    scene.expect_memory(target_for(4 * GI), "unseen")
