"""History belongs to the VPA and container name, whatever happens to pods and targets."""

from expected import AFTER_AN_HOUR, target_for
from scene import NOW, QUIET, eventually, hour_of, spike, stored_history
from testbed import objects
from testbed.objects import container
from testbed.units import DAY, GI, HOUR, MI


def expect_both_hours_remembered(scene):
    """An hour at 4Gi and a later one at less, as the next process finds them."""
    scene.expect_memory(target_for(4 * GI))
    scene.restart("SIGTERM")
    scene.expect_memory(target_for(4 * GI))
    assert scene.saved_samples() == 120


def busy_web(scene, **workload):
    web = scene.workload("web", **workload)
    scene.start()
    scene.play(hour_of(web.pods, 4 * GI, end=NOW - HOUR))
    return web


def test_a_changed_selector(scene):
    web = busy_web(scene, kind="ReplicationController")
    web.labels = {"app": "renamed"}
    change = {"selector": web.labels, "template": {"metadata": {"labels": web.labels}}}
    scene.api.patch(web.controller, {"spec": change})
    scene.remove_pod(web, web.pods[0])
    scene.play(hour_of([scene.add_pod(web)], QUIET))
    expect_both_hours_remembered(scene)


def test_a_target_that_is_missing_for_a_while_and_over_a_restart(scene):
    web = busy_web(scene)
    scene.api.delete(web.controller)
    eventually(lambda: "ConfigUnsupported" in scene.conditions("web"), True)
    scene.restart("SIGTERM")
    scene.expect_memory(target_for(4 * GI))

    scene.api.create(objects.controller("Deployment", scene.name, "web", web.labels))
    scene.play(hour_of(web.pods, QUIET))
    expect_both_hours_remembered(scene)


def test_relabelled_pods(scene):
    web = busy_web(scene)
    scene.api.patch(web.pods[0], {"metadata": {"labels": {"instance": None, "role": "primary"}}})
    scene.play(hour_of(web.pods, QUIET))
    expect_both_hours_remembered(scene)


def test_a_hand_over_from_another_recommender_while_running(scene):
    web = scene.workload("web", recommenders=[{"name": "previous"}])
    saved = scene.store("web", stored_history(2 * GI))
    scene.start()
    # The other recommender goes on learning after ours has started.
    scene.api.patch(saved, {"status": {"memoryHistogram": None}})
    scene.api.patch(saved, {"status": stored_history(4 * GI)})
    scene.api.patch(web.vpa, {"spec": {"recommenders": None}})
    scene.play(hour_of(web.pods, QUIET))
    scene.expect_memory(target_for(4 * GI))
    eventually(scene.saved_samples, 7 * 1440 + 60)


def test_a_container_leaves_only_while_other_pods_run(scene):
    pair = container("app"), container("old")
    renamed = scene.workload("renamed", *pair)
    scaled_down = scene.workload("scaled-down", *pair)
    nightly = scene.workload("nightly", *pair, kind="CronJob")
    snug = scene.start("--recommender-interval=20ms")
    scene.play(hour_of(renamed.pods + scaled_down.pods + nightly.pods, MI, cores=0.001))
    half = {"cpu": "12m", "memory": "125Mi"}
    both = {"app": half, "old": half}
    eventually(lambda: scene.targets("renamed"), both)

    scene.remove_pod(scaled_down, scaled_down.pods[0])
    scene.remove_pod(nightly, nightly.pods[0])
    scene.add_pod(nightly, container("app"), phase="Succeeded")
    scene.add_pod(renamed, container("app"))
    removed_at = snug.loops()
    scene.remove_pod(renamed, renamed.pods[0])
    alone = {"app": {"cpu": "25m", "memory": "250Mi"}}
    eventually(lambda: scene.targets("renamed"), alone)
    assert snug.loops() - removed_at >= 100
    assert scene.targets("scaled-down") == scene.targets("nightly") == both

    scene.restart("SIGTERM", "--recommender-interval=1h")
    eventually(lambda: scene.targets("renamed"), alone)


def test_a_sample_from_the_far_future_is_refused(scene):
    web = scene.workload("web")
    scene.start()
    scene.play(hour_of(web.pods, end=NOW - HOUR // 2))
    scene.play(spike(web.pods[0], MI, at=NOW + 400 * DAY))
    assert scene.snug.metric("snug_samples_dropped_total", reason="future") == 1
    assert scene.recommendations("web") == {"app": AFTER_AN_HOUR}

    scene.play(spike(web.pods[0], 2 * GI))
    scene.expect_memory(target_for(2 * GI))


def test_a_first_sample_of_zero_does_not_hide_the_days_peak(scene):
    web = scene.workload("web")
    scene.start()
    scene.play(spike(web.pods[0], 0, at=NOW - 2 * HOUR) + hour_of(web.pods))
    scene.expect_memory(target_for(GI))
