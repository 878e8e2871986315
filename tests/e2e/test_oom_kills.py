"""Each OOM kill counts exactly once, however it shows."""

import pytest

from expected import target_after_kill, target_for
from scene import NOW, QUIET, REQUEST, eventually, spike
from testbed import objects
from testbed.api import object_path
from testbed.pod_metrics import steady
from testbed.units import DAY, GI, HOUR, MINUTE


def counted(scene):
    return scene.snug.metric("snug_oom_kills_total", outcome="counted")


def expect_counted_once(scene, memory=REQUEST):
    """Also by the next process, which sees the same pod statuses and events."""
    scene.expect_memory(target_after_kill(memory))
    scene.snug.wait_loops(1)
    assert counted(scene) == 1
    scene.restart("SIGTERM").wait_loops(1)
    scene.expect_memory(target_after_kill(memory))
    assert counted(scene) == 0


@pytest.mark.parametrize("then", objects.AFTERMATHS)
def test_whatever_the_container_does_next(scene, then):
    web = scene.quiet_web()
    scene.oom_kill(web.pods[0], NOW, then=then)
    expect_counted_once(scene)


def test_a_crash_loop_shows_each_kill_three_times(scene):
    (pod,) = scene.quiet_web().pods
    for at in (NOW - 2 * MINUTE, NOW - MINUTE):
        for then in ("terminated", "waiting", "running"):
            scene.oom_kill(pod, at, then=then)
    scene.expect_memory(target_after_kill(REQUEST))
    scene.snug.wait_loops(2)
    assert counted(scene) == 2


def test_other_deaths_are_not_oom_kills(scene):
    (pod,) = scene.quiet_web().pods
    scene.set_container_status(pod, objects.killed_status("app", NOW, 1, reason="Error"))
    scene.api.create(objects.eviction(pod, "app", "9Gi", resource="ephemeral-storage"))
    scene.snug.wait_loops(3)
    assert scene.memory_target("web") == target_for(QUIET)
    assert counted(scene) == 0


def test_the_bump_starts_from_the_usage_if_that_is_above_the_request(scene):
    (pod,) = scene.quiet_web().pods
    scene.play(spike(pod, 3 * GI, at=NOW - MINUTE))
    scene.oom_kill(pod, NOW)
    scene.expect_memory(target_after_kill(3 * GI))


def test_an_eviction_for_memory(scene):
    web = scene.quiet_web()
    scene.api.create(objects.eviction(web.pods[0], "app", "2Gi"))
    expect_counted_once(scene, 2 * GI)


def test_on_a_pod_first_seen_dead(scene):
    web = scene.quiet_web()
    pod = scene.add_pod(web, phase="Pending")
    death = objects.killed_status("app", NOW, 0, "terminated")
    scene.api.patch_status(pod, {"phase": "Failed", "containerStatuses": [death]})
    expect_counted_once(scene)


def test_on_a_pod_that_came_and_went_between_loops(scene):
    web = scene.workload("web", objects.container(memory=str(REQUEST)), kind="Job", replicas=0)
    scene.start("--recommender-interval=1h")
    pod = scene.add_pod(web)
    scene.oom_kill(pod, NOW, then="terminated")
    scene.remove_pod(web, pod)
    scene.expect_memory(target_after_kill(REQUEST))
    assert counted(scene) == 1

    # Nothing shows the kill any more, so only a save made at once can carry it over a crash.
    eventually(lambda: scene.snug.metric("snug_writes_total", kind="checkpoint") > 0, True)
    scene.restart("SIGKILL")
    scene.expect_memory(target_after_kill(REQUEST))


def test_reported_just_after_its_window_ended(scene):
    web = scene.workload("web", objects.container(memory=str(REQUEST)))
    scene.start()
    window_end = NOW - HOUR
    scene.play(steady(web.pods, window_end - DAY, window_end + 1, cores=0.5, memory=QUIET))
    scene.oom_kill(web.pods[0], window_end - 5)
    expect_counted_once(scene)


def test_while_snug_was_down(scene):
    web = scene.quiet_web()
    assert scene.snug.terminate() == 0
    scene.oom_kill(web.pods[0], NOW)
    scene.start()
    expect_counted_once(scene)


def test_a_kill_from_weeks_ago_raises_nothing(scene):
    web = scene.quiet_web()
    scene.oom_kill(web.pods[0], NOW - 30 * DAY)
    eventually(lambda: scene.snug.metric("snug_oom_kills_total", outcome="stale"), 1)
    scene.snug.wait_loops(1)
    assert scene.memory_target("web") == target_for(QUIET)


@pytest.mark.parametrize("resized", ["cpu", "memory"])
def test_a_resize_from_before_snug_started_answers_a_kill_if_it_was_of_memory(scene, resized):
    before = objects.container(cpu="1", memory="1Gi")
    after = objects.container(cpu="2", memory="1Gi")
    if resized == "memory":
        after = objects.container(cpu="1", memory="2Gi")
    (pod,) = scene.workload("web", before).pods
    killed = objects.killed_status("app", NOW - HOUR, 1)
    scene.set_container_status(pod, killed | {"resources": before["resources"]})
    spec = {"containers": [pod["spec"]["containers"][0] | after]}
    scene.api.call("PATCH", f"{object_path(pod)}/resize", {"spec": spec})
    scene.set_container_status(pod, killed | {"resources": after["resources"]})
    scene.start()
    eventually(lambda: counted(scene), 1)
    if resized == "cpu":
        scene.expect_memory(target_after_kill(GI))
    else:
        eventually(lambda: 0.9 < scene.memory_target("web") / (2 * GI) < 1.01, True)
