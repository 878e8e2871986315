"""The bill in `snug capacity`, `snug plan` and the pages, on a real cluster and Prometheus."""

import contextlib
import json

import pytest

from documented import documented_rules
from features import rules_for
from laptop import run
from planned import LATEST, TWO_DAYS, Site, app
from scene import eventually
from testbed import hpa, nodes, objects, rbac
from testbed.api import collection_path
from testbed.control_plane import ControlPlane
from testbed.fault_proxy import FaultProxy
from testbed.prometheus import Prometheus
from testbed.time_series import info
from testbed.units import DAY, HOUR, MINUTE

TYPE = "node.kubernetes.io/instance-type"


def capacity(site, *flags, **options):
    return run(
        "capacity", f"--kubeconfig={site.plane.admin_kubeconfig}", *site.source(), *flags, **options
    )


def analyse(site, *flags):
    return json.loads(capacity(site, "-ojson", *flags).stdout)


def stages(costs):
    return [(costs[key]["nodes"], costs[key]["monthly"]) for key in ("now", "today", "right_sized")]


@pytest.fixture(scope="module")
def own_cluster():
    """The bill is for a whole cluster, so no other test may share it."""
    with ControlPlane() as plane, Prometheus() as prometheus:
        yield plane, prometheus


@pytest.fixture(scope="module")
def site(own_cluster):
    """Five nodes of 4 cores: one is empty, and four have a pod of 3 cores that uses 500m.

    OpenCost has 0.2 an hour, or 146 a month, for all but the empty one. The plan halves the pods.
    """
    site = Site(*own_cluster, "shop")
    site.add("web", app("3 2Gi"), replicas=4)
    for name in "abcde":
        nodes.add_node(site.api, name, "4", "16Gi", {nodes.POOL_LABEL: "workers", TYPE: "m.four"})
    for name, pod in zip("abcd", site.pods["web"], strict=True):
        nodes.bind(site.api, pod, name)
    recent = range(LATEST - 10 * MINUTE, LATEST + 1, MINUTE)
    site.prometheus.write(
        info("node_total_hourly_cost", recent, 0.2, node="a", exported_node=name) for name in "abcd"
    )
    return site


def test_the_plans_sizes_free_nodes_at_opencosts_prices_with_no_vpa(site):
    rates = ("--price-per-core-hour=0.025", "--price-per-gib-hour=0")  # 73 a month for e
    bill = analyse(site, *rates)["bill"]
    assert bill["priced_by"] == {"opencost": 4, "flags": 1}
    # Today only the empty node is under the threshold. Two pods of 1.5 cores fit on a node, and
    # the cheap one is worth keeping.
    assert stages(bill) == [(5, 657), (4, 584), (2, 219)]
    assert stages(bill["pools"][0]) == stages(bill)
    # At their final 600m, all four fit on one.
    (further,) = bill["suggestions"]
    assert further["change"].startswith("Plan again")
    assert (further["nodes"], further["monthly"]) == (1, 146)
    assert analyse(site, "--vpa-targets")["totals"]["right_sized"]["removable"] == 1


@pytest.fixture
def prices(tmp_path):
    path = tmp_path / "prices.csv"
    path.write_text(
        "Our prices\r\n\r\nInstance Type;Monthly price\r\nm.four;100,00 €\r\n", "utf-16"
    )
    return f"--prices={path}"


def test_the_plan_headlines_the_nodes_and_shows_requests_apart(site, prices, browser, tmp_path):
    page = tmp_path / "plan.html"
    flags = [prices, "--currency=€", "--price-per-core-hour=0.1", "--price-per-gib-hour=0"]
    said = " ".join(site.run(*flags, f"--html={page}").stdout.split())
    assert "3 of 5 nodes go, which saves €300 of €500 a month" in said
    assert "nodes for €100 a month could go already" in said
    assert "workers €500 (5) €400 (4) €200 (2)" in said
    assert "Prices: the price table for 5 nodes." in said
    assert "free 6.00 cores of CPU and 3.00Gi of memory, worth €438 a month" in said
    assert "| workers | €500 (5) |" in site.run(*flags, "-omarkdown").stdout
    browser.open(page)
    assert browser.texts(".figure")[2:4] == ["€300", "€438"]
    assert browser.texts("main > section:nth-child(2) .bars .number") == ["€500", "€400", "€200"]
    assert json.loads(site.run("-ojson", "--nodes=false").stdout)["bill"] is None
    assert "no effect" in site.run("--nodes=false", prices, code=2).stderr


def test_a_saved_plan_sizes_a_dump(site, prices, tmp_path):
    plan, dump = tmp_path / "plan.json", tmp_path / "dump.json"
    plan.write_text(site.run("-ojson", "--max-step=1", prices).stdout)
    dump.write_text(site.plane.kubectl("get", "nodes,pods,rs", "-A", "-ojson"))
    bill = json.loads(run("capacity", dump, f"--plan={plan}", prices, "-ojson").stdout)["bill"]
    assert (
        stages(bill)
        == stages(json.loads(plan.read_text())["bill"])
        == [(5, 500), (4, 400), (1, 100)]
    )
    assert "snug plan -o json" in run("capacity", dump, f"--plan={dump}", code=1).stderr


def test_the_report_headlines_the_nodes(site, prices, browser, tmp_path):
    page = tmp_path / "report.html"
    run("report", "-o", page, f"--kubeconfig={site.plane.admin_kubeconfig}", prices)
    browser.open(page)
    assert browser.texts(".figure")[0] == "$100"
    assert browser.texts("main > section h2") == ["The bill", "Nodes"]


@contextlib.contextmanager
def found_prometheus(site):
    """Gives a proxy and its --kubeconfig, behind which a Service says that node e costs 1 an hour.

    That is its answer to every query.
    """
    series = {"metric": {"node": "e"}, "value": [LATEST, "1"]}
    body = json.dumps({"status": "success", "data": {"resultType": "vector", "result": [series]}})

    def answer(exchange, _):
        exchange.reply(200, body.encode())

    service = site.create("v1", "Service", "prometheus", spec={"ports": [{"port": 9090}]})
    account = site.plane.account([rbac.rule(["*"], "*", "*")])
    try:
        with FaultProxy(site.plane) as proxy, proxy.injecting("prometheus:9090/proxy/", answer):
            path = site.plane.kubeconfig({"token": account.token}, {"server": proxy.url})
            yield proxy, f"--kubeconfig={path}"
    finally:
        site.api.delete(service)


def test_the_report_takes_a_currency_for_the_prices_that_it_finds(site, browser, tmp_path):
    page = tmp_path / "report.html"
    with found_prometheus(site) as (_, kubeconfig):
        run("report", "-o", page, "--currency=€", kubeconfig)
    browser.open(page)
    # The empty node goes: 730 hours at 1.
    assert browser.texts(".figure")[0] == "€730"


def test_a_plan_that_fails_for_another_reason_does_not_blame_prometheus(site):
    def refuse(exchange, _):
        exchange.reply(400, b"{}")

    with found_prometheus(site) as (proxy, kubeconfig), proxy.injecting("/deployments", refuse):
        notes = " ".join(json.loads(run("capacity", "-ojson", kubeconfig).stdout)["notes"])
    assert "The plan failed (cannot list deployments" in notes
    assert "--prometheus-address" not in notes


def test_a_plan_without_the_permissions_for_nodes_says_so(site):
    account = site.plane.account([rbac.rule(["", "apps"], "pods deployments replicasets", "list")])
    plan = site.plan(kubeconfig=site.plane.kubeconfig({"token": account.token}))
    assert plan.json["bill"] is None
    assert "The bill for nodes is left out: cannot list nodes" in plan.warnings


def test_replicas_count_at_the_daily_peak(site):
    """One pod now, and three for six hours a day, under an HPA on an external metric."""
    queue = site.add("queue", app("600m 1280Mi"))
    site.api.create(hpa.autoscaler(queue, 1, 10, hpa.external("jobs")))
    (pod,) = site.pods["queue"]
    nodes.bind(site.api, pod, "a")
    busy = tuple(t for t in TWO_DAYS if 6 * HOUR <= (LATEST - t) % DAY < 12 * HOUR)
    for letter in "cd":
        name = objects.name_of(pod)[:-1] + letter
        site.prometheus.write(site.record(pod | {"metadata": {"name": name}}, times=busy))
        by = {"owner_kind": "ReplicaSet", "owner_name": name[:-6], "owner_is_controller": "true"}
        site.prometheus.write([info("kube_pod_owner", busy, namespace=site.name, pod=name, **by)])
    try:
        analysis = analyse(site)
    finally:
        site.api.delete(pod)
        site.api.delete(queue)
    assert analysis["totals"]["today"]["requested_millicores"] == 4 * 3000 + 3 * 600
    assert len(analysis["totals"]["right_sized"]["added_pods"]) == 2
    assert any("at the daily peak" in note for note in analysis["notes"])


def define(plane, group, kind, *versions, scope="Namespaced"):
    crd = objects.custom_resource_definition(group, kind, scalable=False)
    crd["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved, for a test"}
    (usual,) = crd["spec"]["versions"]
    served = [usual | {"name": name, "storage": name == versions[0]} for name in versions]
    crd["spec"] |= {"scope": scope, "versions": served}
    created = plane.api.create(crd)
    plane.wait_until_served(collection_path(f"{group}/{versions[0]}", kind))
    return created


@pytest.mark.usefixtures("own_nodes")
def test_cluster_api_and_karpenter_are_found_in_any_version(scene):
    plane, api, capi = scene.plane, scene.api, "cluster.x-k8s.io"
    crds = [
        define(plane, capi, "MachineSet", "v1beta1", "v1beta7"),
        define(plane, "karpenter.sh", "NodePool", "v1beta1", scope="Cluster"),
    ]
    sizes = {f"{capi}/cluster-api-autoscaler-node-group-{k}-size": "2" for k in ("min", "max")}
    machines = objects.new(f"{capi}/v1beta1", "MachineSet", scene.name, "metal", spec={})
    machines["metadata"]["annotations"] = sizes
    api.create(machines)
    spec = {"disruption": {"consolidateAfter": "Never"}}
    api.create(objects.new("karpenter.sh/v1beta1", "NodePool", None, "still", spec=spec))
    owner = {"owner-kind": "MachineSet", "owner-name": "metal", "cluster-namespace": scene.name}
    for name in "abc":
        node = nodes.add_node(api, name, "4", "4Gi", {})
        api.patch(node, {"metadata": {"annotations": {f"{capi}/{k}": v for k, v in owner.items()}}})
    nodes.add_node(api, "k", "4", "4Gi", {"karpenter.sh/nodepool": "still"})
    account = plane.account(documented_rules("capacity.md", "snug capacity"))
    config = "--kubeconfig={}".format(plane.kubeconfig({"token": account.token}))
    try:
        found = json.loads(run("capacity", config, "-ojson").stdout)["nodes"]
        reasons = [None, *["NodeGroupMinSizeReached"] * 2, "ConsolidationDisabled"]
        assert [node["today"].get("reason") for node in found] == reasons

        def unneeded():
            return scene.snug.metric("snug_capacity_unneeded_nodes_count")

        rbac.grant(api, scene.account.user, rules_for("--capacity-metrics"))
        scene.start("--capacity-metrics")
        eventually(unneeded, 1)
        # An upgrade takes away the version that Snug watches.
        versions = crds[0]["spec"]["versions"]
        api.patch(crds[0], {"spec": {"versions": [versions[0], versions[1] | {"served": False}]}})
        eventually(lambda: api.answers(f"/apis/{capi}/v1beta7"), False)
        api.patch(machines, {"metadata": {"annotations": dict.fromkeys(sizes, "1")}})
        eventually(unneeded, 2)
    finally:
        for crd in crds:
            api.delete(crd)
