"""MachineSet annotations, the autoscaler's settings and pools, on OpenShift's own schemas."""

import json

import pytest

from documented import documented_rules
from features import rules_for
from openshift import CAP, MACHINE_API, POOL_LABEL, M, install_crds, machineset
from scene import eventually
from testbed import rbac
from testbed.recommender import run_snug

AUTOSCALER = ("autoscaling.openshift.io/v1", "ClusterAutoscaler")
POOL_AUTOSCALER = ("autoscaling.openshift.io/v1beta1", "MachineAutoscaler")


@pytest.fixture(autouse=True)
def api(plane):
    install_crds(plane)
    yield plane.api
    for kind in (AUTOSCALER, POOL_AUTOSCALER, (MACHINE_API, "MachineSet")):
        for item in plane.api.items(*kind):
            plane.api.delete(item)


def command(scene, name):
    """Runs `snug NAME ...` with the documented permissions and no others."""
    account = scene.plane.account(documented_rules("openshift.md", f"snug {name}"))
    config = scene.plane.kubeconfig({"token": account.token})
    return lambda line, **options: run_snug(
        name, *line.split(), "-n", scene.name, f"--kubeconfig={config}", seconds=120, **options
    )


def test_check_reports_and_sync_repairs(scene, api):
    snug = command(scene, "machinesets")
    before = {M + "vCPU": "4", M + "memoryMb": "8192", CAP + "memory": "16Gi", "team": "a"}
    good = api.create(machineset(scene.name, "good", before))
    assert snug("check").returncode == 1
    assert "would be set to 16384" in snug("sync --dry-run").stdout
    assert api.get(good) == good

    assert snug("sync").returncode == 0
    synced = api.get(good)
    assert synced["metadata"]["annotations"] == before | {CAP + "cpu": "4", M + "memoryMb": "16384"}
    assert snug("check").returncode == snug("sync").returncode == 0
    assert api.get(good) == synced

    bad = api.create(machineset(scene.name, "bad", {CAP + "cpu": "four", M + "vCPU": "4"}))
    result = snug("sync bad -o json")
    assert result.returncode == 1
    assert json.loads(result.stdout)["machine_sets"][0]["findings"][0]["kind"] == "malformed"
    assert api.get(bad) == bad


def test_the_service_names_a_missing_permission_and_then_syncs(scene, api):
    [rule] = rules_for("--sync-machinesets")
    account = scene.plane.account()
    rbac.grant(api, account.user, [rule | {"verbs": ["list", "watch"]}])
    scene.connect({"token": account.token})
    pool = api.create(machineset(scene.name, "pool", {CAP + "cpu": "2", M + "memoryMb": "16000"}))
    snug = scene.start("--sync-machinesets")
    eventually(lambda: 'Grant the verb "patch" on "machinesets"' in snug.log(), True)

    rbac.grant(api, account.user, [rule])
    eventually(lambda: api.get(pool)["metadata"]["annotations"].get(CAP + "memory"), "16777216k")
    for cores in range(3, 30):  # a rival, whose writes cross the service's
        api.patch(pool, {"metadata": {"annotations": {CAP + "cpu": str(cores), "rival": "yes"}}})
    want = {CAP + "cpu": "29", M + "vCPU": "29", CAP + "memory": "16777216k"}
    want |= {M + "memoryMb": "16000", "rival": "yes"}
    eventually(lambda: api.get(pool)["metadata"]["annotations"], want)


def test_an_autoscaler_from_creation_to_deletion(scene, api):
    snug = command(scene, "autoscaler")
    assert "no autoscaler is defined" in snug("describe").stderr
    assert snug("create --max-nodes-total=91 --node-ceiling=90").returncode == 2
    assert snug("create --dry-run").returncode == 0
    assert not api.items(*AUTOSCALER)

    assert snug("create").returncode == 0
    assert "already" in snug("create").stderr
    [created] = api.items(*AUTOSCALER)
    api.patch(created, {"spec": {"resourceLimits": {"cores": {"min": 1, "max": 9}}}})
    assert snug("edit --max-nodes-total 20 --max-node-provision-time .5h").returncode == 0
    assert "cores" in api.get(created)["spec"]["resourceLimits"]
    assert snug("describe").stdout == (
        "\nMaximum Node Provision Time:               30m\n"
        "Maximum Pod Grace Period:                  600\n"
        "Pod Priority Threshold:                    -10\n"
        "Resource Limits:\n"
        " - Maximum Nodes:                          20\n"
    )

    bounds = {M + "cluster-api-autoscaler-node-group-max-size": "3"}
    pool = api.create(machineset(scene.name, "elastic", bounds))
    assert "still autoscaled: elastic" in snug("delete --yes").stderr
    api.delete(pool)
    assert snug("delete", stdin="n\n").returncode == snug("delete").returncode == 1
    assert snug("delete --dry-run").returncode == 0
    assert api.items(*AUTOSCALER)
    assert snug("delete", stdin="y\n").returncode == 0
    assert not api.items(*AUTOSCALER)


def test_pools_are_copied_checked_and_resized(scene, api):
    snug = command(scene, "pool")
    api.create(machineset(scene.name, "base", {M + "vCPU": "4", "team": "a"}, replicas=3))
    command(scene, "autoscaler")("create --max-nodes-total=10")

    refused = snug("create more --from base --min-replicas 8 --max-replicas 9")
    assert refused.returncode == 1
    assert "error: --min-replicas=8" in refused.stderr
    assert snug("create more --from base --replicas 1 --dry-run").returncode == 0
    assert len(api.items(MACHINE_API, "MachineSet")) == 1

    created = snug("create more --from base --min-replicas 2 --max-replicas 9")
    assert created.returncode == 0
    assert "info:" in created.stderr
    assert "warning:" in created.stderr
    copy = api.get(machineset(scene.name, "more"))
    assert copy["metadata"]["annotations"] == {M + "vCPU": "4"}
    assert copy["spec"]["selector"]["matchLabels"] == {POOL_LABEL: "more"}
    assert copy["spec"]["template"]["metadata"]["labels"] == {POOL_LABEL: "more"}
    assert copy["spec"]["template"]["spec"]["providerSpec"] == {"value": {"size": "large"}}

    assert snug("edit more --replicas -1").returncode == 2
    assert snug("edit more --max-replicas 5").returncode == 0
    listed = json.loads(snug("list -o json").stdout)["pools"][1]
    assert (listed["replicas"], listed["min_replicas"], listed["max_replicas"]) == (2, 2, 5)
    assert snug("edit more --replicas 4").returncode == 0
    assert api.get(copy)["spec"]["replicas"] == 4
    assert not api.items(*POOL_AUTOSCALER)
