"""Events on a VPA tell why its target changed."""

from expected import target_for
from scene import NOW, eventually, spike
from testbed import objects
from testbed.units import GI, MINUTE, timestamp


def reasons(scene):
    return sorted(event["reason"] for event in scene.api.items("v1", "Event", scene.name))


def test_kubectl_describe_tells_of_a_move_a_kill_and_a_cap_but_not_of_a_start(scene):
    web = scene.quiet_web()
    scene.restart("SIGTERM").wait_loops(3)
    assert reasons(scene) == []

    scene.play(spike(web.pods[0], GI // 2, at=NOW - MINUTE))
    eventually(lambda: reasons(scene), ["TargetChanged"])
    scene.oom_kill(web.pods[0], NOW)
    eventually(lambda: reasons(scene), ["OOMKillCounted", "TargetChanged"])
    cap = {"containerName": "app", "maxAllowed": {"memory": "1Gi"}}
    scene.api.patch(web.vpa, {"spec": {"resourcePolicy": {"containerPolicies": [cap]}}})
    eventually(lambda: reasons(scene), ["OOMKillCounted", "TargetCapped", "TargetChanged"])

    described = scene.plane.kubectl("describe", "vpa", "web", "--namespace", scene.name)
    assert "the memory target rose from" in described
    assert f"an OOM kill at {timestamp(NOW)} counts as a peak of 1.20Gi" in described
    assert "lowered to 1.00Gi by maxAllowed" in described
    scene.snug.wait_loops(12)
    assert len(reasons(scene)) == 3


def test_events_are_rationed_for_each_vpa_and_overall(scene):
    web = scene.workload("web", objects.container(memory="1Gi"))
    for copy in range(29):
        scene.api.create(objects.vpa(scene.name, f"web-{copy}", web.controller))
    # OOM kills are handled between loops, and no second loop comes to renew the allowance.
    scene.start("--recommender-interval=1h")
    for time in (NOW - MINUTE, NOW):
        saved = len(scene.writes("verticalpodautoscalercheckpoints"))
        scene.oom_kill(web.pods[0], time)
        scene.snug.wait_for(
            "the kill to be saved",
            lambda goal=saved + 30: len(scene.writes("verticalpodautoscalercheckpoints")) >= goal,
        )
    eventually(lambda: len(reasons(scene)), 25)
    assert scene.snug.terminate() == 0
    events = scene.api.items("v1", "Event", scene.name)
    assert len({event["involvedObject"]["name"] for event in events}) == len(events) == 25


def test_a_flag_turns_events_off(scene):
    web = scene.quiet_web("--events=false")
    scene.play(spike(web.pods[0], GI))
    scene.expect_memory(target_for(GI))
    scene.snug.wait_loops(3)
    assert reasons(scene) == []
