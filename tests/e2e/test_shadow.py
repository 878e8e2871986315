"""--shadow beside a recommender that publishes."""

import pytest

from expected import target_for
from openshift import M, install_crds, machineset
from scene import NOW, eventually, hour_of
from testbed import rbac
from testbed.pod_metrics import steady
from testbed.units import GI

CPU_TARGET = 587  # upstream's for a steady half core, in millicores


def differences(snug, resource):
    return {
        series.labels["difference"]: series.value
        for series in snug.metrics()
        if series.name == "snug_shadow_containers"
        and series.labels["resource"] == resource
        and series.value
    }


def test_takes_up_stored_history_and_writes_nothing(scene):
    web = scene.workload("web")
    gone = scene.workload("gone")
    later = scene.workload("later")
    scene.start()
    scene.play(hour_of(web.pods + gone.pods + later.pods))
    eventually(lambda: {scene.memory_target(name) for name in scene.vpas()}, {target_for(GI)})
    assert scene.snug.terminate() == 0
    scene.api.delete(gone.vpa)  # its checkpoint is now garbage
    scene.api.patch(later.vpa, {"spec": {"recommenders": [{"name": "another"}]}})

    install_crds(scene.plane)
    pool = scene.api.create(machineset(scene.name, "pool", {M + "vCPU": "4"}))  # needs repair

    # It could write if it tried.
    account = scene.plane.account()
    machinesets = rbac.rule(["machine.openshift.io"], "machinesets", "list watch patch")
    rbac.grant(scene.api, account.user, [machinesets])
    scene.connect({"token": account.token})
    snug = scene.start(
        "--shadow", "--leader-elect", "--sync-machinesets", "--checkpoints-gc-interval=100ms"
    )
    eventually(lambda: differences(snug, "memory"), {"equal": 1})
    scene.api.patch(later.vpa, {"spec": {"recommenders": None}})
    eventually(lambda: differences(snug, "memory"), {"equal": 2})

    scene.play(steady(web.pods, NOW, NOW + 60, cores=0.5, memory=2 * GI))
    scene.oom_kill(web.pods[0], NOW + 1)
    eventually(lambda: snug.metric("snug_oom_kills_total", outcome="counted"), 1)
    eventually(lambda: differences(snug, "memory"), {"equal": 1, "higher_over_25": 1})
    snug.wait_loops(16)  # every checkpoint's turn
    assert snug.metric("snug_write_backlog") == 0
    assert snug.terminate() == 0
    scene.api.delete(pool)

    assert "--leader-elect is ignored" in snug.log()
    requests = scene.plane.audit.requests(account.user)
    assert {request.verb for request in requests} == {"get", "list", "watch"}
    assert "leases" not in {request.resource for request in requests}


def test_exports_how_far_it_is_from_the_published_targets(scene):
    published = {"same": 587, "near": 600, "mid": 700, "far": 1000, "over": 560, "high": 500}
    workloads = {name: scene.workload(name) for name in published}
    for name, millicores in published.items():
        scene.publish(workloads[name], cpu=f"{millicores}m")
    scene.add_pod(workloads["far"])
    workloads["renamed"] = scene.workload("renamed")
    scene.publish(workloads["renamed"], container="old", cpu="1")

    snug = scene.start("--shadow")
    pods = [pod for workload in workloads.values() for pod in workload.pods]
    scene.play(hour_of(pods))

    assert differences(snug, "cpu") == {
        "equal": 1,
        "lower_0_10": 1,
        "lower_10_25": 1,
        "lower_over_25": 1,
        "higher_0_10": 1,
        "higher_10_25": 1,
        "only_published": 1,
        "only_shadow": 1,
    }
    assert differences(snug, "memory") == {"only_shadow": 7}
    total = "snug_shadow_target_cpu_cores"
    assert snug.metric(total, source="shadow") == pytest.approx(7 * CPU_TARGET / 1000)
    assert snug.metric(total, source="published") == pytest.approx(4.947)
    assert snug.metric("snug_shadow_target_memory_bytes") == 0
