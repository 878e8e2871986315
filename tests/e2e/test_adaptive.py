"""The adaptive policy and the snug/ annotations, through the API server and gRPC."""

import pytest

import past
from expected import target_after_kill, target_for
from grpcurl import Grpcurl, address_of
from scene import NOW, eventually, hour_of, spike
from testbed import objects
from testbed.pod_metrics import Usage, sample, steady
from testbed.units import DAY, GI, HOUR, MI, MINUTE, timestamp

LISTEN = "--grpc-address=127.0.0.1:0"


def annotate(scene, workload, **annotations):
    """None removes one."""
    named = {f"snug/{key.replace('_', '-')}": value for key, value in annotations.items()}
    scene.api.patch(workload.vpa, {"metadata": {"annotations": named}})


def test_a_bump_from_the_limit_survives_a_restart_and_a_change_of_policy(scene):
    web = scene.workload("web", objects.container(memory="1Gi", limit="2000Mi"))
    annotate(scene, web, policy="adaptive")
    scene.start()
    scene.play(steady(web.pods, NOW - 10 * MINUTE, NOW, cores=0.5, memory=GI))
    eventually(lambda: GI < scene.memory_target("web") < 1400 * MI, True)
    assert scene.conditions("web")["LowConfidence"]["status"] == "True"

    scene.oom_kill(web.pods[0], NOW)
    eventually(lambda: scene.memory_target("web") > 2400 * MI, True)
    bumped = scene.memory_target("web")

    annotate(scene, web, policy=None)
    eventually(lambda: scene.memory_target("web") < 2 * GI, True)
    assert "LowConfidence" not in scene.conditions("web")

    scene.snug.terminate()
    scene.start()
    annotate(scene, web, policy="adaptive")
    eventually(lambda: scene.memory_target("web"), bumped)


def test_sidecars_confidence_and_usage_that_no_cap_holds_back(scene):
    web = scene.workload("web", replicas=0)
    pod = objects.pod(scene.name, "web-1", web.labels, [objects.container()])
    sidecar = objects.container("proxy") | {"restartPolicy": "Always"}
    pod["spec"]["initContainers"] = [objects.container("migrate"), sidecar]
    pod = scene.api.create(objects.owned_by(web.controller, pod))
    scene.start("--policy=adaptive")

    def play(times, proxy_memory):
        usage = {"app": Usage(0.5, GI), "proxy": Usage(0.1, proxy_memory)}
        scene.play([sample(pod, time, usage) for time in times])

    play(range(NOW - 26 * HOUR, NOW - 13 * HOUR, HOUR), GI)
    eventually(lambda: sorted(scene.recommendations("web")), ["app", "proxy"])
    assert sorted(scene.conditions("web")) == ["LowConfidence", "RecommendationProvided"]
    play(range(NOW - 13 * HOUR, NOW, HOUR), GI)
    eventually(lambda: sorted(scene.conditions("web")), ["RecommendationProvided"])
    assert GI < scene.memory_target("web", "proxy") < 1400 * MI

    play([NOW], 20 * GI)
    eventually(lambda: scene.memory_target("web", "proxy") > 20 * GI, True)
    assert "GrowthCapped" not in scene.conditions("web")
    assert GI < scene.memory_target("web") < 1400 * MI

    annotate(scene, web, policy="classic")
    eventually(lambda: sorted(scene.recommendations("web")), ["app"])
    assert sorted(scene.conditions("web")) == ["RecommendationProvided"]


def test_a_bad_annotation_is_reported_and_the_default_used(scene):
    web = scene.workload("web")
    annotate(scene, web, recommendation_margin_fraction="lots")
    run = scene.start()
    scene.play(steady(web.pods, NOW - 2 * MINUTE, NOW, cores=0.5, memory=GI))
    eventually(lambda: scene.memory_target("web"), target_for(GI))
    problem = scene.conditions("web")["ConfigUnsupported"]["message"]
    assert problem.startswith('snug/recommendation-margin-fraction: "lots" is ignored')
    eventually(
        lambda: run.metric("vpa_recommender_vpa_objects_count", unsupported_config="true"), 1
    )

    annotate(scene, web, recommendation_margin_fraction="0.5, app=0")
    eventually(lambda: scene.memory_target("web"), 1077095457)  # the end of 1Gi's bucket
    assert "ConfigUnsupported" not in scene.conditions("web")


def explained(scene, vpa="web"):
    return Grpcurl(address_of(scene.snug)).call("Explain", namespace=scene.name, name=vpa)


def about(amount):
    """Adaptive keeps logarithms in steps as coarse as 0.2%, and rounds up."""
    return pytest.approx(amount, rel=0.002, abs=1)


def test_events_and_the_api_tell_of_a_kill_and_of_the_growth_cap(scene):
    web = scene.workload("web", objects.container(memory="2Gi", limit="2Gi"))
    annotate(scene, web, policy="adaptive", risk="high")
    scene.workload("plain")
    scene.start(LISTEN)
    scene.play(hour_of(web.pods, end=NOW - 10 * MINUTE))
    api = Grpcurl(address_of(scene.snug))
    assert api.names(filter={"policy": "POLICY_ADAPTIVE"}) == ["web"]

    def memory(recommendation):
        return recommendation["containers"][0]["memory"]

    # The limit that was hit, plus 20%.
    scene.oom_kill(web.pods[0], NOW - 5 * MINUTE)
    told = scene.snug.wait_for("an Event", lambda: scene.events().get("OOMKillCounted"))
    assert f"kill at {timestamp(NOW - 5 * MINUTE)} counts; the memory" in told
    assert "going by the bump after an OOM kill, the need is 2.40Gi" in told
    got = explained(scene)
    assert (got["policy"], got["risk"]) == ("POLICY_ADAPTIVE", "RISK_HIGH")
    assert memory(got)["reasons"]["basis"] == "oom_kill"
    assert int(memory(got)["reasons"]["usage"]) == about(2.4 * GI)

    # A kill at 5Gi calls for 6.9Gi, but a day allows only three times the first limit.
    larger = scene.add_pod(web, objects.container(memory="5Gi", limit="5Gi"))
    scene.play(spike(larger, GI, at=NOW - 2 * MINUTE))
    scene.oom_kill(larger, NOW - MINUTE)
    why = "6.00Gi: going by demand beyond the cap on growth per day, the need is"
    scene.await_event("TargetCapped", why)
    settings = {"policy": "POLICY_CLASSIC"}
    both = api.call("Preview", namespace=scene.name, name="web", settings=settings)
    assert memory(both["current"])["reasons"]["basis"] == "growth_cap"
    assert int(memory(both["current"])["target"]) == about(6 * GI)
    assert int(memory(both["preview"])["target"]) == target_after_kill(5 * GI)
    scene.expect_memory(int(memory(both["current"])["target"]))
    assert scene.conditions("web")["GrowthCapped"]["message"].endswith("for: app")


def test_a_seeded_vpa_learns_from_the_order_of_its_history(scene, prometheus):
    """Two heavy days, then two light ones. Only adaptive sets the heavy ones aside."""
    heavy = range(NOW - 4 * DAY, NOW - 2 * DAY, MINUTE)
    light = range(NOW - 2 * DAY, NOW, MINUTE)
    annotate(scene, scene.workload("web"), policy="adaptive")
    scene.workload("plain")
    for name in ("web", "plain"):
        prometheus.write(past.steady(scene.name, f"{name}-6dc6b6bb67-tvc2j", heavy, 2, 4 * GI))
        prometheus.write(past.steady(scene.name, f"{name}-7f9c8d5b44-x7k2p", light))
    flags = (LISTEN, "--seed-from-prometheus", f"--prometheus-address={prometheus.url}")
    scene.start(*flags)
    # The heavy days weigh 1+2 of 1+2+4+8, which is over a tenth.
    eventually(lambda: scene.target("plain"), {"cpu": "2406m", "memory": str(target_for(4 * GI))})
    seeded = scene.snug.wait_for("a recommendation", lambda: scene.target("web"))
    assert list(scene.conditions("web")) == ["RecommendationProvided"]  # so not LowConfidence

    # The usage itself, where a histogram would give its bucket's end: 2.2% and 0.3% more.
    (app,) = explained(scene)["containers"]
    assert int(app["cpu"]["reasons"]["usage"]) == about(500)
    assert int(app["memory"]["reasons"]["usage"]) == about(GI)
    assert GI < scene.memory_target("web") < 1.3 * GI

    scene.restart("SIGTERM", *flags).wait_loops(2)
    eventually(lambda: scene.target("web"), seeded)
    assert scene.snug.metric("vpa_recommender_prometheus_client_api_requests_count") == 0
