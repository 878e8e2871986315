"""Usage in, upstream's values out."""

import pytest

from expected import AFTER_AN_HOUR, target_for
from scene import NOW, eventually, hour_of
from testbed import objects
from testbed.objects import container
from testbed.pod_metrics import steady
from testbed.units import DAY, GI, HOUR, MI, MINUTE


@pytest.mark.parametrize("encoding", ["protobuf", "json"])
def test_an_hour_of_steady_usage(scene, encoding):
    scene.metrics_server.speaks_protobuf = encoding == "protobuf"
    web = scene.workload("web")
    scene.start()
    scene.play(hour_of(web.pods))
    eventually(lambda: scene.recommendations("web"), {"app": AFTER_AN_HOUR})


def test_late_and_repeated_samples_do_not_count(scene):
    web = scene.workload("web")
    scene.start()
    repeated = hour_of(web.pods, cores=9)
    late = hour_of(web.pods, cores=9, memory=9 * GI, end=NOW - HOUR)
    scene.play(hour_of(web.pods) + repeated + late)
    eventually(lambda: scene.recommendations("web"), {"app": AFTER_AN_HOUR})


def test_containers_share_the_pod_minimum(scene):
    web = scene.workload("web", container("a"), container("b"))
    scene.start()
    scene.play(hour_of(web.pods, memory=MI, cores=0.001))
    half = {"cpu": "12m", "memory": "125Mi"}
    eventually(lambda: scene.targets("web"), {"a": half, "b": half})


def test_old_usage_fades_by_half_each_day(scene):
    web = scene.workload("web")
    scene.start()

    def days(first, last, **usage):
        return steady(web.pods, NOW + first * DAY, NOW + last * DAY, step=10 * MINUTE, **usage)

    # The busy day weighs 1 of 1+2+4, which is over a tenth; later 1 of 1+2+4+8+16.
    scene.play(days(-5, -4, cores=2, memory=4 * GI) + days(-4, -2, cores=0.5, memory=GI))
    busy = {"cpu": "2406m", "memory": str(target_for(4 * GI))}
    eventually(lambda: scene.targets("web"), {"app": busy})
    scene.play(days(-2, 0, cores=0.5, memory=GI))
    eventually(lambda: scene.targets("web"), {"app": AFTER_AN_HOUR["target"]})


def test_container_policies_apply_and_can_be_removed(scene):
    policies = [
        {"containerName": "capped", "minAllowed": {"cpu": "1"}, "maxAllowed": {"memory": "512Mi"}},
        {"containerName": "cpu", "controlledResources": ["cpu"]},
        {"containerName": "off", "mode": "Off"},
        {"containerName": "*", "maxAllowed": {"cpu": "200m"}},
    ]
    names = ["capped", "cpu", "off", "other"]
    web = scene.workload(
        "web", *map(container, names), resourcePolicy={"containerPolicies": policies}
    )
    scene.start()
    scene.play(hour_of(web.pods))
    want = {
        "capped": {"cpu": "1", "memory": "512Mi"},
        "cpu": {"cpu": "587m"},
        "other": {"cpu": "200m", "memory": "1238659775"},
    }
    eventually(lambda: scene.targets("web"), want)
    assert scene.recommendations("web")["capped"]["uncappedTarget"] == AFTER_AN_HOUR["target"]

    scene.api.patch(web.vpa, {"spec": {"resourcePolicy": None}})
    eventually(lambda: scene.targets("web"), dict.fromkeys(names, AFTER_AN_HOUR["target"]))
    assert scene.vpa("web")["status"]["observedGeneration"] == 2


# 500m and 1Gi lie in the buckets that end at 511m and 1077095457 bytes.
@pytest.mark.parametrize(
    ("flags", "cpu", "memory"),
    [
        ("--recommendation-margin-fraction 1", "1022m", "2154190914"),
        ("--round-cpu-millicores=250 --round_memory_bytes=1073741824", "750m", "2Gi"),
        ("--cpu-integer-post-processor-enabled --humanize-memory", "1", "1234803097600m"),
        (
            "--container-recommendation-max-allowed-cpu=0.3 "
            "--pod-recommendation-min-memory-mb=3072",
            "300m",
            "3Gi",
        ),
    ],
    ids=["margin", "rounding", "post-processors", "limits"],
)
def test_flags_shape_the_target(scene, flags, cpu, memory):
    web = scene.workload("web")
    whole_cores = {"vpa-post-processor.kubernetes.io/app_integerCPU": "true"}
    scene.api.patch(web.vpa, {"metadata": {"annotations": whole_cores}})
    scene.start(*flags.split())
    scene.play(hour_of(web.pods))
    eventually(lambda: scene.targets("web"), {"app": {"cpu": cpu, "memory": memory}})


def test_a_vpa_sets_its_own_oom_bump_behind_the_gate(scene):
    policy = {"containerPolicies": [{"containerName": "app", "oomBumpUpRatio": "3"}]}
    web = scene.quiet_web("--feature-gates=PerVPAConfig=true", resourcePolicy=policy)
    scene.oom_kill(web.pods[0], NOW)
    scene.expect_memory(target_for(3 * GI))


def test_a_new_vpa_starts_from_what_its_pods_already_used(scene):
    labels = {"app": "web"}
    target = scene.api.create(objects.controller("Deployment", scene.name, "web", labels))
    pod = objects.pod(scene.name, "web-1", labels, [container()])
    pod["spec"]["initContainers"] = [container("setup")]
    scene.api.create(objects.owned_by(target, pod))
    scene.start()
    scene.play(hour_of([pod]))
    scene.api.create(objects.vpa(scene.name, "web", target))
    eventually(lambda: scene.recommendations("web"), {"app": AFTER_AN_HOUR})
