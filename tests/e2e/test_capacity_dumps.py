"""`snug capacity` on dumps of clusters that the testbed cannot be."""

import json

import pytest

from laptop import run
from openshift import MACHINE_API, M, machineset
from testbed import nodes, objects
from testbed.units import GI

CAPI = "cluster.x-k8s.io/"


def analyse(*items):
    items += (objects.pod("shop", "done", {}, [objects.container()], "Succeeded"),)  # one is needed
    dump = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    return json.loads(run("capacity", "-f", "-", "-o", "json", stdin=dump).stdout)


def annotated(obj, annotations):
    obj["metadata"] |= {"annotations": annotations, "uid": objects.name_of(obj)}
    return obj


def node(name, annotations=None, labels=None):
    return annotated(nodes.node(name, "10", "10Gi", labels or {}), annotations or {})


def bounds(group, least, most):
    key = group + "cluster-api-autoscaler-node-group-{}-size"
    return {key.format("min"): str(least), key.format("max"): str(most)}


def pools(analysis):
    """Each one's scaling, bounds, nodes, and nodes that could go."""
    return {
        p["name"]: (p["scaling"], p.get("min"), p.get("max"), p["nodes"], p["today"]["removable"])
        for p in analysis["pools"]
    }


def outcomes(analysis):
    return sorted((n["pool"], n["today"].get("reason", "goes")) for n in analysis["nodes"])


def test_cluster_api_pools():
    def capi(kind, name, annotations):
        return annotated(objects.new(f"{CAPI}v1beta1", kind, "fleet", name, spec={}), annotations)

    def member(name, owner):
        about = {"owner-kind": "MachineSet", "owner-name": owner, "cluster-namespace": "fleet"}
        return node(name, {CAPI + key: value for key, value in about.items()})

    # In mid-rollout, one MachineDeployment has two MachineSets.
    workers = capi("MachineDeployment", "workers", bounds(CAPI, 2, 9))
    analysis = analyse(
        workers,
        objects.owned_by(workers, capi("MachineSet", "workers-old", {})),
        objects.owned_by(workers, capi("MachineSet", "workers-new", {})),
        capi("MachineSet", "lone", bounds(CAPI, 0, 3)),
        capi("MachineSet", "fixed", {}),
        member("a", "workers-old"),
        member("b", "workers-new"),
        member("c", "workers-new"),
        member("d", "lone"),
        member("e", "fixed"),
    )
    assert pools(analysis) == {
        "workers": ("autoscaled", 2, 9, 3, 1),
        "lone": ("autoscaled", 0, 3, 1, 1),
        "fixed": ("fixed", None, None, 1, 0),
    }
    assert outcomes(analysis) == [
        ("fixed", "NotAutoscaled"),
        ("lone", "goes"),
        ("workers", "NodeGroupMinSizeReached"),
        ("workers", "NodeGroupMinSizeReached"),
        ("workers", "goes"),
    ]


def test_openshift_nodes_are_matched_to_their_machinesets():
    ns = "openshift-machine-api"

    def member(name, machine, labels=None):
        return node(name, {M + "machine": f"{ns}/{machine}"}, labels)

    long = "x" * 60  # a machine's name keeps 58 of these, before its five random characters
    target = {"apiVersion": MACHINE_API, "kind": "MachineSet", "name": "prod-worker"}
    scaler = {"minReplicas": 1, "maxReplicas": 4, "scaleTargetRef": target}
    analysis = analyse(
        machineset(ns, "prod-worker"),
        objects.new("autoscaling.openshift.io/v1beta1", "MachineAutoscaler", ns, "w", spec=scaler),
        machineset(ns, "prod-worker-infra"),
        machineset(ns, long, bounds(M, 0, 2)),
        member("a", "prod-worker-b7x2k"),
        member("b", "prod-worker-q9w4z"),
        member("c", "prod-worker-infra-m5n8p"),
        member("d", f"{long[:58]}t6v3c"),
        member("e", "prod-master-0", {"node-role.kubernetes.io/master": ""}),
    )
    assert pools(analysis) == {
        "prod-worker": ("autoscaled", 1, 4, 2, 1),
        "prod-worker-infra": ("fixed", None, None, 1, 0),
        long: ("autoscaled", 0, 2, 1, 1),
    }
    assert [n["pool"] for n in analysis["nodes"]][2:] == ["prod-worker-infra", long, ""]


@pytest.mark.parametrize(
    ("asked", "pending", "counted"),
    [
        (("1", "1Gi"), None, (6000, 2 * GI)),
        (("1", "8Gi"), "Deferred", (6000, 8 * GI)),
        (("20", "8Gi"), "Infeasible", (6000, 2 * GI)),
    ],
    ids=["shrinking", "deferred", "infeasible"],
)
def test_a_pod_being_resized_holds_what_the_scheduler_counts(asked, pending, counted):
    """That is the larger of spec and status, or the status alone if the spec cannot be granted."""
    pod = objects.pod("shop", "web", {}, [objects.container(cpu=asked[0], memory=asked[1])])
    pod["spec"]["nodeName"] = "a"
    held = {"cpu": "6", "memory": "2Gi"}
    pod["status"]["containerStatuses"][0]["resources"] = {"requests": held}
    if pending:
        waiting = {"type": "PodResizePending", "status": "True", "reason": pending}
        pod["status"]["conditions"] = [waiting]
    today = analyse(node("a"), pod)["nodes"][0]["today"]
    assert (today["requested_millicores"], today["requested_bytes"]) == counted
    assert today["reason"] == "NotUnderutilized"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encodings(encoding, tmp_path):
    """Python writes a byte order mark for all but utf-16-be."""
    pod = objects.pod("shop", "done", {}, [objects.container()], "Succeeded")
    dump = {"apiVersion": "v1", "kind": "List", "items": [node("a"), pod]}
    path = tmp_path / "dump.json"
    path.write_text(json.dumps(dump), encoding=encoding)
    analysis = json.loads(run("capacity", "-f", str(path), "-o", "json").stdout)
    assert [n["name"] for n in analysis["nodes"]] == ["a"]
