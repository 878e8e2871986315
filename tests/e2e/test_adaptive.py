"""The adaptive policy and the snug/ annotations, through the API server."""

from scene import NOW, eventually
from testbed import objects
from testbed.pod_metrics import Usage, sample, steady
from testbed.units import GI, HOUR, MI, MINUTE

CLASSIC_1GI = 1238659775


def annotate(scene, workload, **annotations):
    """None removes one."""
    named = {f"snug/{key.replace('_', '-')}": value for key, value in annotations.items()}
    scene.api.patch(workload.vpa, {"metadata": {"annotations": named}})


def test_a_bump_from_the_limit_survives_a_restart_and_a_change_of_policy(scene):
    web = scene.workload("web", objects.container(memory="1Gi", limit="4000Mi"))
    annotate(scene, web, policy="adaptive")
    scene.start()
    scene.play(steady(web.pods, NOW - 10 * MINUTE, NOW, cores=0.5, memory=GI))
    eventually(lambda: GI < scene.memory_target("web") < 1400 * MI, True)
    assert scene.conditions("web")["LowConfidence"]["status"] == "True"

    scene.oom_kill(web.pods[0], NOW)
    eventually(lambda: scene.memory_target("web") > 4800 * MI, True)
    bumped = scene.memory_target("web")

    annotate(scene, web, policy=None)
    eventually(lambda: scene.memory_target("web") < 2 * GI, True)
    assert "LowConfidence" not in scene.conditions("web")

    scene.snug.terminate()
    scene.start()
    annotate(scene, web, policy="adaptive")
    eventually(lambda: scene.memory_target("web"), bumped)


def test_sidecars_confidence_and_the_growth_cap(scene):
    web = scene.workload("web", replicas=0)
    pod = objects.pod(scene.name, "web-1", web.labels, [objects.container()])
    sidecar = objects.container("proxy") | {"restartPolicy": "Always"}
    pod["spec"]["initContainers"] = [objects.container("migrate"), sidecar]
    pod = scene.api.create(objects.owned_by(web.controller, pod))
    scene.start("--policy=adaptive")

    def play(times, proxy_memory):
        usage = {"app": Usage(0.5, GI), "proxy": Usage(0.1, proxy_memory)}
        scene.play([sample(pod, time, usage) for time in times])

    play([NOW - 26 * HOUR, NOW - 13 * HOUR, NOW - HOUR], GI)
    eventually(lambda: sorted(scene.recommendations("web")), ["app", "proxy"])
    eventually(lambda: sorted(scene.conditions("web")), ["RecommendationProvided"])
    assert GI < scene.memory_target("web", "proxy") < 1400 * MI

    play([NOW], 20 * GI)
    eventually(lambda: "GrowthCapped" in scene.conditions("web"), True)
    assert scene.conditions("web")["GrowthCapped"]["message"].endswith("for: proxy")
    assert 3 * GI < scene.memory_target("web", "proxy") < 4 * GI

    annotate(scene, web, policy="classic")
    eventually(lambda: sorted(scene.recommendations("web")), ["app"])
    assert sorted(scene.conditions("web")) == ["RecommendationProvided"]


def test_a_bad_annotation_is_reported_and_the_default_used(scene):
    web = scene.workload("web")
    annotate(scene, web, recommendation_margin_fraction="lots")
    run = scene.start()
    scene.play(steady(web.pods, NOW - 2 * MINUTE, NOW, cores=0.5, memory=GI))
    eventually(lambda: scene.memory_target("web"), CLASSIC_1GI)
    problem = scene.conditions("web")["ConfigUnsupported"]["message"]
    assert problem.startswith('snug/recommendation-margin-fraction: "lots" is ignored')
    eventually(
        lambda: run.metric("vpa_recommender_vpa_objects_count", unsupported_config="true"), 1
    )

    annotate(scene, web, recommendation_margin_fraction="0.5, app=0")
    eventually(lambda: scene.memory_target("web"), 1077095457)  # the end of 1Gi's bucket
    assert "ConfigUnsupported" not in scene.conditions("web")
