"""`snug capacity`, --fit-nodes and --capacity-metrics, with only the documented permissions."""

import json

import pytest

from documented import documented_rules
from features import rules_for
from laptop import run
from openshift import CAP, MACHINE_API, M, install_crds, machineset
from scene import NOW, eventually, spike
from testbed import nodes, objects, rbac
from testbed.fault_proxy import refuse
from testbed.pod_metrics import steady
from testbed.units import GI, HOUR, quantity

AUTOSCALED = {M + "cluster-api-autoscaler-node-group-max-size": "3"}


@pytest.fixture(autouse=True)
def api(plane, own_nodes):
    install_crds(plane)
    yield plane.api
    for item in plane.api.items(MACHINE_API, "MachineSet"):
        plane.api.delete(item)


def grant(scene, feature):
    rbac.grant(scene.api, scene.account.user, rules_for(feature))


def place(scene, name, node, cpu, memory, **spec):
    """A StatefulSet with one pod on `node`, and a VPA."""
    containers = [objects.container(cpu=cpu, memory=memory)]
    workload = scene.workload(name, *containers, kind="StatefulSet", replicas=0)
    pod = objects.pod(scene.name, f"{name}-0", workload.labels, containers)
    pod["spec"] |= {"nodeName": node, **spec}
    workload.pods.append(scene.api.create(objects.owned_by(workload.controller, pod)))
    return workload


def test_the_cluster_and_its_dumps_give_one_answer(scene, api, tmp_path):
    for name in "abcde":
        nodes.add_node(api, name, "10", "10Gi", {nodes.POOL_LABEL: "workers", "host": name})
    web = place(scene, "web", "a", "1", "7Gi")
    place(scene, "busy", "b", "8", "1Gi")
    place(scene, "data", "c", "1", "4Gi", volumes=[{"name": "scratch", "emptyDir": {}}])
    term = {"labelSelector": {"matchLabels": {"app": "x"}}, "topologyKey": "host"}
    needs = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    place(scene, "needy", "d", "1", "4Gi", affinity=needs)
    place(scene, "guarded", "e", "1", "4Gi")
    budget = {"selector": {"matchLabels": {"app": "guarded"}}, "minAvailable": 1}
    api.create(objects.new("policy/v1", "PodDisruptionBudget", scene.name, "one", spec=budget))
    scene.publish(web, memory="2Gi")
    account = scene.plane.account(documented_rules("capacity.md", "snug capacity"))
    config = "--kubeconfig={}".format(scene.plane.kubeconfig({"token": account.token}))

    def analyse(*flags):
        return json.loads(run("capacity", config, "-o", "json", *flags).stdout)["nodes"]

    live = analyse()
    busy = ["NotUnderutilized"]
    blocked = ["LocalStorageRequested", "NoPlaceToMovePods", "NotEnoughPdb"]
    assert [node["today"].get("reason") for node in live] == busy + busy + blocked
    assert [node["right_sized"].get("reason") for node in live] == [None, *busy, *blocked]
    assert live[0]["memory_bound"]["excess_bytes"] == 2 * GI
    assert live[0]["memory_bound"]["enough"]
    on_cpu = analyse("--utilization=cpu", "--threshold=0.4")[0]["today"]
    assert on_cpu["moves"] == [{"pod": f"{scene.name}/web-0", "to": "b"}]
    said = run("capacity", config).stdout
    assert "Of 5 nodes, 0 could go today and 1 with" in said
    assert "cuts that a plan would hold back. Run `snug plan -o json" in said

    for form in ("json", "yaml"):
        dump = tmp_path / f"dump.{form}"
        kinds = "nodes,pods,pdb,vpa,sts"
        dump.write_text(scene.plane.kubectl("get", kinds, "-n", scene.name, "-o", form))
        assert analyse("-f", dump) == live


def test_a_recommendation_is_cut_to_fit(scene, api):
    grant(scene, "--fit-nodes")
    nodes.add_node(api, "small", "8", "5Gi", {})
    nodes.add_node(api, "reserved", "64", "64Gi", {}, [{"key": "t", "effect": "NoSchedule"}])
    agent = [objects.container(memory="1Gi")]
    api.create(objects.controller("DaemonSet", scene.name, "agent", {"app": "agent"}, agent))
    web = scene.workload("web", objects.container("app"), objects.container("cache"))
    scene.start("--fit-nodes")
    scene.play(steady(web.pods, NOW - HOUR, NOW, cores=0.5, memory=8 * GI))

    def targets():
        return [scene.memory_target("web", name) for name in ("app", "cache")]

    eventually(targets, [2 * GI, 2 * GI])
    assert quantity(scene.recommendations("web")["app"]["uncappedTarget"]["memory"]) > 8 * GI

    api.create(
        machineset(scene.name, "big", {CAP + "cpu": "8", CAP + "memory": "9Gi"} | AUTOSCALED)
    )
    eventually(targets, [4 * GI, 4 * GI])
    limits = {"limits": [{"type": "Container", "max": {"memory": "3Gi"}}]}
    api.create(objects.new("v1", "LimitRange", scene.name, "limits", spec=limits))
    eventually(targets, [3 * GI, 3 * GI])


def test_an_event_names_the_node_that_bound_a_target(scene, api):
    grant(scene, "--fit-nodes")
    nodes.add_node(api, "small", "8", "1Gi", {})
    web = scene.quiet_web("--fit-nodes")
    scene.play(spike(web.pods[0], GI))
    # 300Mi and 1Gi lie in the buckets that end at 315Mi and 1027Mi.
    eventually(
        lambda: scene.events().get("TargetCapped"),
        "Container app: the memory target rose from 363Mi to 1.00Gi: the 90th percentile of memory "
        "peaks is 1.00Gi, plus a 15% margin gives 1.15Gi, lowered to 1.00Gi to fit node small.",
    )


def test_metrics_count_nothing_twice_across_relists_and_restarts(scene, api, proxy):
    grant(scene, "--capacity-metrics")

    def event(name, about, reason, message=""):
        fields = {"reason": reason, "message": message, "count": 1}
        fields["involvedObject"] = {"kind": about, "name": "x", "namespace": scene.name}
        fields["source"] = {"component": "cluster-autoscaler"}
        return api.create(objects.new("v1", "Event", scene.name, name, **fields))

    def expect(name, want, **labels):
        eventually(lambda: scene.snug.metric(f"snug_capacity_{name}", **labels), want)

    def start():
        scene.start("--capacity-metrics")
        names = {f"snug_capacity_{name}" for name in ("evicted_pods_total", "unneeded_nodes_count")}
        eventually(lambda: names - {series.name for series in scene.snug.metrics()}, set())

    nodes.add_node(api, "old", "4", "4Gi", {nodes.POOL_LABEL: "workers"})
    failure = event("failure", "ConfigMap", "ScaleUpTimedOut")
    status = {"status": "clusterWide:\n  health:\n    nodeCounts:\n      unregistered: 2\n"}
    api.create(objects.new("v1", "ConfigMap", scene.name, "cluster-autoscaler-status", data=status))
    start()
    expect("nodes_count", 1, state="ready")
    expect("nodes_count", 2, state="unregistered")
    expect("cluster_safe_to_autoscale", 1)
    expect("unneeded_nodes_count", 1)

    labels = {nodes.POOL_LABEL: "gpus", "k8s.amazonaws.com/accelerator": "t4"}
    gpu = nodes.add_node(api, "gpu", "4", "4Gi", labels)
    api.patch_status(gpu, {"allocatable": {"nvidia.com/gpu": "1"}})
    api.patch(failure, {"count": 3})
    event("eviction", "Pod", "ScaleDown")
    waiting = scene.add_pod(scene.workload("web", replicas=0), phase="Pending")
    stuck = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    api.patch_status(waiting, {"conditions": [stuck]})
    expect("scaled_up_nodes_total", 1)
    expect("scaled_up_gpu_nodes_total", 1, gpu_name="t4")
    expect("created_node_groups_total", 1)
    expect("failed_scale_ups_total", 2, reason="timeout")
    expect("evicted_pods_total", 1)
    expect("unschedulable_pods_count", 1)

    event("removal", "ConfigMap", "ScaleDownEmpty", "Scale-down: empty node gpu removed")
    scene.snug.wait_loops(2)
    api.delete(gpu)
    expect("scaled_down_gpu_nodes_total", 1, reason="empty", gpu_name="t4")
    expect("deleted_node_groups_total", 1)

    with (
        proxy.injecting(r"GET /api/v1/nodes\?.*watch=", refuse(410), times=1) as node_watch,
        proxy.injecting(r"GET /api/v1/events\?.*watch=", refuse(410), times=1) as event_watch,
    ):
        proxy.drop_connections()
        eventually(lambda: bool(node_watch.hits and event_watch.hits), True)
    nodes.add_node(api, "late", "4", "4Gi", {nodes.POOL_LABEL: "workers"})
    event("late", "ConfigMap", "FailedToScaleUpGroup")
    expect("nodes_count", 2, state="ready")
    expect("failed_scale_ups_total", 1, reason="apiCallError")
    expect("failed_scale_ups_total", 2, reason="timeout")
    expect("scaled_up_nodes_total", 2)
    expect("scaled_down_nodes_total", 1)

    scene.snug.kill()
    start()
    counters = [s for s in scene.snug.metrics() if s.name.startswith("snug_capacity_")]
    assert not [s for s in counters if s.name.endswith("_total") and s.value]
