"""When a status is written, when it is not, and what goes first."""

import time

from expected import target_after_kill, target_for
from scene import NOW, REQUEST, eventually, hour_of, spike, stored_history
from testbed.objects import container
from testbed.pod_metrics import steady
from testbed.units import DAY, GI, HOUR, MINUTE, quantity


def upper_cpu(scene, vpa="web"):
    return quantity(scene.recommendations(vpa)["app"]["upperBound"]["cpu"]) * 1000


def after_a_day(scene, *flags):
    """With a confidence of exactly 1, the upper bound is twice the target."""
    web = scene.workload("web")
    scene.start(*flags)
    scene.play(steady(web.pods, NOW - 2 * DAY, NOW - DAY + 1, cores=0.5, memory=GI))
    eventually(lambda: upper_cpu(scene), 2 * 587)
    return lambda minutes: scene.play(
        steady(web.pods, NOW - DAY, NOW - DAY + minutes * MINUTE + 1, cores=0.5, memory=GI)
    )


def test_bounds_are_written_once_they_drift_past_the_tolerance(scene):
    extend_by = after_a_day(scene)
    extend_by(20)  # 587 * (1 + 1440/1460) is 1165: 0.7% less
    scene.snug.wait_loops(3)
    assert upper_cpu(scene) == 2 * 587
    extend_by(40)  # 1158: 1.4% less than what was written, though 0.7% less than a loop ago
    eventually(lambda: upper_cpu(scene), 1158)


def test_zero_tolerance_writes_every_change(scene):
    after_a_day(scene, "--status-tolerance=0")(20)
    eventually(lambda: upper_cpu(scene), 1165)


def test_no_tolerance_hides_a_changed_target(scene):
    web = scene.quiet_web("--status-tolerance=0.9")
    scene.play(spike(web.pods[0], GI // 3))
    scene.expect_memory(target_for(GI // 3))


def test_an_idle_vpa_costs_no_write_even_across_a_restart(scene):
    scene.quiet_web("--checkpoint-interval=200ms")
    eventually(scene.saved_samples, 60)
    scene.snug.wait_loops(2)
    settled = time.time()
    scene.snug.wait_loops(5)
    assert scene.snug.terminate() == 0
    scene.start("--checkpoint-interval=200ms").wait_loops(5)
    assert [r for r in scene.requests() if r.is_write and r.received > settled] == []


def test_a_status_that_someone_erased_is_restored(scene):
    scene.quiet_web()
    before = scene.recommendations("web")
    scene.erase_statuses()
    eventually(lambda: scene.recommendations("web"), before)


def test_neither_the_first_status_nor_an_oom_kill_waits_for_the_interval(scene):
    scene.workload("restored")
    scene.store("restored", stored_history(4 * GI))
    web = scene.workload("web", container(memory=str(REQUEST)))
    snug = scene.start("--recommender-interval=1h")
    scene.expect_memory(target_for(4 * GI), "restored")

    scene.oom_kill(web.pods[0], NOW)
    scene.expect_memory(target_after_kill(REQUEST))
    assert snug.loops() == 1


def test_under_throttling_kills_and_changed_targets_overtake_drifted_bounds(scene):
    names = [f"web-{i:02}" for i in range(60)]
    pods = {name: scene.workload(name, container(memory="4Gi")).pods[0] for name in names}
    scene.start()
    scene.play(hour_of(list(pods.values()), end=NOW - HOUR))
    scene.expect_memory(target_for(GI), names[-1])
    assert scene.snug.terminate() == 0
    scene.start("--kube-api-qps=4", "--kube-api-burst=1", "--checkpoint-interval=1h")
    began = time.time()

    def written():
        return [r.name for r in scene.writes() if r.received > began]

    # A second hour halves every upper bound: 60 writes, which take fifteen seconds.
    changed = names[9::25]
    spikes = [s for name in changed for s in spike(pods[name], 2 * GI)]
    scene.play(hour_of(list(pods.values())) + spikes)
    eventually(lambda: set(changed) <= set(written()), True)
    assert set(written()[: len(changed)]) == set(changed)

    killed = [name for name in names if name not in written()][::20]
    for name in killed:
        scene.oom_kill(pods[name], NOW)
    for name in killed:
        scene.expect_memory(target_after_kill(4 * GI), name)
    scene.snug.wait_loops(2)
    assert len(written()) < len(names) * 2 / 3, "the kills or the loops waited for the backlog"
