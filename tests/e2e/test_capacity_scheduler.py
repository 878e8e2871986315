"""The real kube-scheduler judges every move that `snug capacity` proposes, in its order.

With -s it prints how many nodes were freed, beside the bound that resources alone set.
"""

import json
import os
from collections import Counter

import pytest

from laptop import run
from random_cluster import NAMESPACES, TRAITS, RandomCluster
from testbed import objects
from testbed.control_plane import ControlPlane
from testbed.scheduler import Scheduler

SEEDS = range(int(os.environ.get("SNUG_TEST_CLUSTERS", "50")))


@pytest.fixture(scope="module")
def plane():
    """Its own, since the scheduler would bind the pods of other tests."""
    with ControlPlane(vpa_crds=False) as plane:
        for name, labels in NAMESPACES.items():
            namespace = objects.new("v1", "Namespace", None, name)
            namespace["metadata"]["labels"] = labels
            plane.api.create(namespace)
            plane.api.create(objects.controller("ReplicaSet", name, "owner", {"app": "owner"}))
        yield plane


@pytest.fixture(scope="module")
def scheduler(plane):
    return Scheduler(plane)


def install(api, cluster):
    for item in api.items("v1", "Node"):
        api.delete(item)
    for name in NAMESPACES:
        api.request("DELETE", f"/api/v1/namespaces/{name}/pods?gracePeriodSeconds=0")
    for item in cluster.others:
        api.create(item)
    for node in cluster.nodes.values():
        # This also lifts the not-ready taint that the server gives every new node.
        api.patch(api.create(node), {"spec": node["spec"]})
    for pod in cluster.pods:
        api.create(pod)


def analyse(*flags, **options):
    return json.loads(run("capacity", "--threshold=1", "-ojson", *flags, **options).stdout)


def drain(api, scheduler, cluster, node, moves, together):
    """Returns the first move that the scheduler refuses, with what it did instead."""
    pods = {"{namespace}/{name}".format(**pod["metadata"]): pod for pod in cluster.pods}
    scheduler.cordon(cluster.nodes[node])
    for move in moves if together else []:
        api.delete(pods[move["pod"]])
    for move in moves:
        if not together:
            api.delete(pods[move["pod"]])
        if (went := scheduler.place(pods[move["pod"]], move["to"])) != move["to"]:
            return move, went
    api.delete(pods[f"back/agent-{node}"])
    assert api.call("GET", f"/api/v1/pods?fieldSelector=spec.nodeName={node}")["items"] == []
    api.delete(cluster.nodes[node])
    return None


def test_the_scheduler_accepts_every_move_in_its_order(plane, scheduler):
    freed = bound = total = 0
    moved = Counter()
    for seed in SEEDS:
        cluster = RandomCluster(seed)
        install(plane.api, cluster)
        analysis = analyse(f"--kubeconfig={plane.admin_kubeconfig}")
        if seed % 10 == 0:
            dump = plane.kubectl("get", "nodes,pods,pdb,rs,ns,pv,pvc,csinodes", "-A", "-ojson")
            assert analyse("-f-", stdin=dump)["nodes"] == analysis["nodes"]
        moves = {node["name"]: node["today"]["moves"] for node in analysis["nodes"]}
        drains = analysis["totals"]["today"]["drains"]
        assert len(drains) == analysis["totals"]["today"]["removable"] <= cluster.most_removable()
        for turn, node in enumerate(drains):
            together = (seed + turn) % 2 == 0
            refused = drain(plane.api, scheduler, cluster, node, moves[node], together)
            assert refused is None, f"seed {seed}, {node}"
            apps = (move["pod"].partition("/")[2].rpartition("-")[0] for move in moves[node])
            moved.update(cluster.traits[app] for app in apps)
        freed += len(drains)
        bound += cluster.most_removable()
        total += len(cluster.nodes)
    print(
        f"\n{freed} of {total} nodes freed, of at most {bound}, by {moved.total()} moves: {moved}"
    )
    assert moved.keys() == TRAITS.keys()
    assert freed >= 0.9 * bound


def test_the_scheduler_refuses_a_wrong_move(plane, scheduler):
    cluster = RandomCluster(1000)
    install(plane.api, cluster)
    pod = next(pod for pod in cluster.pods if "volumes" in pod["spec"])
    home = pod["spec"]["nodeName"]
    elsewhere = next(n for n in cluster.nodes if cluster.zone(n) != cluster.zone(home))
    move = {"pod": "{namespace}/{name}".format(**pod["metadata"]), "to": elsewhere}
    _, went = drain(plane.api, scheduler, cluster, home, [move], together=True)
    assert cluster.zone(went) == cluster.zone(home)
