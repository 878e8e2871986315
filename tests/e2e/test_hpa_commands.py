"""What the commands say of workloads that have an HPA. Expected values are worked out by hand."""

import itertools
import json
from dataclasses import replace
from datetime import datetime

import pytest

import past
from documented import documented_rules
from laptop import MEMORY, doctor, published, run, snug
from scaled import CRAMPED, HEAVY, IDLE, Scaled, Shape, learn, span, status
from testbed import hpa, nodes, objects, rbac
from testbed.time_series import info, usage
from testbed.units import DAY, GI, HOUR, MI, MINUTE, quantity

# 5 pods at 58%, all the time.
RIGHT = Shape("1", "250Mi", 2, 10, quiet=2.9, busy=2.9)
# The share of the time that `record` makes busy.
BUSY = 0.25


def cost(cores, memory):
    """Of an hour, at OpenCost's default prices."""
    return cores * 0.031611 + memory / GI * 0.004237


def words(done):
    return " ".join(done.stdout.split())


def row(output, title, name):
    """The words of the first row that has `name`, in the table that has `title`."""
    (table,) = (part for part in output.split("\n\n") if title in part)
    return next(" ".join(line.split()) for line in table.splitlines() if name in line.split())


def test_a_target_that_ignores_the_hpa_promises_no_saving(scene, tmp_path):
    """Six pods use 45% of 1100m, as their HPA wants, and classic calls for 587m."""
    web = published(scene, "web", objects.container(cpu="1100m", memory=str(MEMORY)), replicas=6)
    autoscaler = scene.api.create(hpa.autoscaler(web.controller, 2, 20, hpa.utilization(45)))
    scene.api.patch_status(autoscaler, hpa.status(6, 45))

    def total(**options):
        done = snug(scene, "status", "-ojson", **options)
        return json.loads(done.stdout)["total"]["cpu"]["recommended"], done.stderr

    assert total() == (6 * 1100, "")
    said = status(scene)["web"]
    assert (said["cpu"]["published"], said["cpu"]["safe_target"]) == (587, 1100)
    assert said["hpa"] == {
        "name": "web",
        "min_replicas": 2,
        "max_replicas": 20,
        "sized": False,
        "replicas": 6,
        "replicas_after": 6,
        "replicas_as_published": 12,  # 6 * 1100 / 587 is 11.2
        "outlook": None,
    }
    replicas = row(snug(scene, "status").stdout, "UNDER AN HPA", "web")
    assert "--with-hpas" in replicas
    assert "12" in replicas.split()
    explained = words(snug(scene, "explain", "web"))
    assert "goes from 6 to 12 pods" in explained
    assert "not safe to apply as it is" in explained
    snug(scene, "report", "-o", tmp_path / "page.html")
    assert "goes from 6 to 12 pods" in (tmp_path / "page.html").read_text()

    cpu, warning = total(account=scene.plane.account(rbac.RECOMMENDER_RULES))
    assert cpu == 6 * 587
    assert "HPAs cannot be listed" in warning


def test_sized_workloads(scene, tmp_path):
    shapes = {"idle": IDLE, "heavy": HEAVY, "cramped": CRAMPED, "right": RIGHT}
    workloads = [Scaled(scene, name, shape) for name, shape in shapes.items()]
    learn(scene, *workloads)
    for workload, percent in zip(workloads, (50, 60, 60, 58), strict=True):
        workload.report(percent)

    said = {name: item["hpa"]["outlook"] for name, item in status(scene).items()}
    # The quiet and the busy demand, over 60% of today's request and of 1429m, 280m and 700m.
    assert {name: (span(own["today"]), span(own["target"])) for name, own in said.items()} == {
        "idle": ((3, 3), (3, 4)),
        "heavy": ((7, 10), (5, 8)),
        "cramped": ((6, 8), (5, 6)),
        "right": ((5, 5), (5, 5)),
    }
    # About a quarter of the time is busy.
    change = 3.25 * cost(1.429, 250 * MI) / (3 * cost(2, 256 * MI)) - 1
    assert said["idle"]["target"]["cost_change"] == pytest.approx(change, abs=0.01)
    assert said["idle"]["goal"]["cost_change"] < change - 0.1
    assert said["idle"]["cost_share_of_min_replicas"] > 0.1
    assert said["right"]["cost_share_of_min_replicas"] == 0
    # Its peak of 8 pods must stay under 85% of the maximum.
    (higher,) = (own for own in said["cramped"]["proposals"] if "max_replicas" in own)
    assert 8 / 0.85 < higher["max_replicas"] <= 12
    assert span(higher["effect"]) == (6, 8)
    assert not [own for own in said["heavy"]["proposals"] if "max_replicas" in own]

    table = snug(scene, "status").stdout
    verdicts = {"idle": "can save", "heavy": "can save", "cramped": "needs more", "right": "fits"}
    for name, verdict in verdicts.items():
        assert f" {verdict}" in row(table, "VERDICT", name)
    assert row(table, "UNDER AN HPA", "cramped").startswith("cramped 2 to 8 8 6 6 to 8 5 to 6")
    explained = words(snug(scene, "explain", "cramped"))
    snug(scene, "report", "-o", tmp_path / "page.html")
    for text in (explained, (tmp_path / "page.html").read_text()):
        assert "HPA cramped keeps 2 to 8 pods at 60% of CPU" in text
        assert "goes from 8 to 6 pods" in text
        assert "maxReplicas is too low" in text
    assert doctor(scene)["hpas"]["result"] == "ok"


def test_the_total_counts_the_pods_that_a_cut_adds(scene):
    """3 pods of 2 cores become 4 of 1429m for about a quarter of the time."""
    learn(scene, Scaled(scene, "web", IDLE))
    total = json.loads(snug(scene, "status", "-ojson").stdout)["total"]
    assert total["cpu"]["requested"] == 6000
    assert total["cpu"]["recommended"] == pytest.approx(3.25 * 1429, rel=0.02)
    assert total["memory"]["recommended"] == pytest.approx(3.25 * 250 * MI, rel=0.02)


def test_a_slow_start_calls_for_a_lower_target(scene):
    """The demand climbs from 10 to 20 cores by 2 in ten minutes, under a target of 80%."""

    class Climbing(Shape):
        def demand(self, at):
            return min(max(self.busy - (past.END - 4 * HOUR - at) / 300, self.quiet), self.busy)

        def replicas(self, cores):
            return super().replicas(cores * 60 / 80)

    shape = Climbing("2", "250Mi", 2, 40, quiet=10, busy=20)
    web = Scaled(scene, "web", shape, hpa.utilization(80))
    learn(scene, web)

    def outlook(start_up):
        for pod in web.pods if start_up else ():
            created = datetime.fromisoformat(pod["metadata"]["creationTimestamp"]).timestamp()
            hpa.set_ready(scene.api, pod, created + start_up)
        return status(scene)["web"]["hpa"]["outlook"]

    unknown, quick, slow = map(outlook, (None, 20, 29 * MINUTE))
    assert [own["start_up_seconds"] for own in (unknown, quick, slow)] == [120, 20, 29 * MINUTE]
    assert quick["proposals"] == []
    # By the time that a pod is ready, 10 cores have become 16. At 55% that is 88% of the requests,
    # give or take a pod.
    (lower,) = slow["proposals"]
    assert 50 <= lower["average_utilization"] <= 60
    assert "If a pod starts in 29m" in words(snug(scene, "explain", "web"))


def test_proposed_targets(scene):
    calm = Scaled(scene, "calm", RIGHT)
    jumpy = Scaled(scene, "jumpy", replace(RIGHT, most=40, busy=6.5))
    learn(scene, calm, jumpy)
    said = status(scene)
    (higher,), (lower,) = (said[name]["hpa"]["outlook"]["proposals"] for name in ("calm", "jumpy"))
    # 2.9 cores at 80% take 4 pods in place of 5.
    assert (higher["average_utilization"], span(higher["effect"])) == (80, (4, 4))
    assert higher["effect"]["cost_change"] == pytest.approx(-0.2)
    # 6.5 cores stay under 90% of 8 pods. The quiet 2.9 take 7.25 at 40%, and 6.4 at 45%.
    assert lower["average_utilization"] in (35, 40)
    assert lower["utilization_in_steepest_rise"] <= 0.9
    assert lower["effect"]["cost_change"] > 0.3


@pytest.mark.usefixtures("own_nodes")
def test_capacity_counts_the_replicas_after_the_hpa(scene, tmp_path):
    """Halving the CPU of two pods at their target makes four, each with its memory."""
    web = scene.workload("web", objects.container(cpu="2", memory="2Gi"), kind="StatefulSet")
    scene.add_pod(web)
    scene.publish(web, cpu="1", memory="2Gi")
    for name, pod in zip("ab", web.pods, strict=True):
        nodes.add_node(scene.api, name, "10", "10Gi", {nodes.POOL_LABEL: "workers"})
        nodes.bind(scene.api, pod, name)
    account = scene.plane.account(documented_rules("capacity.md", "snug capacity"))
    config = "--kubeconfig={}".format(scene.plane.kubeconfig({"token": account.token}))

    def right_sized(*flags):
        """Millicores and bytes, on all nodes together."""
        listed = json.loads(run("capacity", config, "-ojson", *flags).stdout)["nodes"]
        keys = ("requested_millicores", "requested_bytes")
        return [sum(node["right_sized"][key] for node in listed) for key in keys]

    assert right_sized() == [2000, 4 * GI]
    autoscaler = scene.api.create(hpa.autoscaler(web.controller, 1, 10, hpa.utilization(60)))
    scene.api.patch_status(autoscaler, hpa.status(2, 60))
    dump = tmp_path / "dump.yaml"
    kinds = "nodes,pods,vpa,hpa,sts"
    dump.write_text(scene.plane.kubectl("get", kinds, "-n", scene.name, "-oyaml"))
    assert right_sized("-f", dump) == right_sized() == [4000, 8 * GI]
    assert "count the replicas that HPAs will then give" in words(run("capacity", config))

    scene.api.patch(autoscaler, {"spec": {"maxReplicas": 3}})
    assert right_sized() == [3000, 6 * GI]


def record(prometheus, namespace, name, shape):
    """Three days, of which the last six hours of each are busy."""
    times = range(past.END - 3 * DAY, past.END + 1, MINUTE)

    def demand(at):
        return shape.busy if (at - times.start - 1) % DAY >= (1 - BUSY) * DAY else shape.quiet

    suffixes = map("".join, itertools.product("bcdfg", repeat=5))
    for index in range(shape.replicas(shape.busy)):
        lives = itertools.groupby(times, lambda at, i=index: i < shape.replicas(demand(at)))
        for life in (tuple(own) for runs, own in lives if runs):
            if len(life) == 1:
                continue
            pod = f"{name}-6dc6b6bb67-{next(suffixes)}"
            names = {"namespace": namespace, "pod": pod, "container": "app"}
            cores = [demand(at) / shape.replicas(demand(at)) for at in life]
            series = usage(names | {"job": "kubelet"}, life, cores, [shape.used] * len(life))
            for resource, request in (("cpu", shape.cpu), ("memory", shape.memory)):
                metric, amount = "kube_pod_container_resource_requests", float(quantity(request))
                series.append(info(metric, life, amount, resource=resource, **names))
            prometheus.write(series)


def record_hpa(prometheus, namespace, name, shape, target_type="utilization", **scrape):
    """As kube-state-metrics shows it. `scrape` are labels that its scrape adds or replaces."""

    def series(suffix, value, **labels):
        labels |= {"namespace": namespace, "horizontalpodautoscaler": f"{name}-hpa"} | scrape
        return info(f"kube_horizontalpodautoscaler_{suffix}", past.TWO_DAYS[::5], value, **labels)

    prometheus.write(
        [
            series("info", 1, scaletargetref_kind="Deployment", scaletargetref_name=name),
            series("spec_min_replicas", shape.least),
            series("spec_max_replicas", shape.most),
            series("spec_target_metric", 60, metric_name="cpu", metric_target_type=target_type),
        ]
    )


def by_workload(command, *flags):
    workloads = json.loads(run(command, "-ojson", *flags).stdout)["workloads"]
    return {workload["workload"]: workload for workload in workloads}


def test_recommend_finds_hpas_through_kube_state_metrics(prometheus):
    ns = "hpa-series"
    for name, shape in {"idle": IDLE, "heavy": HEAVY, "absolute": RIGHT}.items():
        record(prometheus, ns, name, shape)
    record_hpa(prometheus, ns, "idle", IDLE)
    scrape = {"exported_namespace": ns, "container": "kube-state-metrics"}
    record_hpa(prometheus, "monitoring", "heavy", HEAVY, **scrape)
    record_hpa(prometheus, ns, "absolute", RIGHT, target_type="average")
    flags = past.reading(prometheus, ns)

    said = by_workload("recommend", *flags)
    cpu = {name: quantity(own["containers"][0]["target"]["cpu"]) for name, own in said.items()}
    # Classic's own is 15% above 584m, where the bucket of 580m ends.
    assert cpu == pytest.approx({"idle": 2 / 1.4, "heavy": 0.28, "absolute": 0.671}, abs=0.002)
    assert "hpa" not in said["absolute"]
    heavy = said["heavy"]["hpa"]
    assert (heavy["name"], heavy["min_replicas"], heavy["max_replicas"]) == ("heavy-hpa", 2, 30)
    assert (span(heavy["outlook"]["today"]), span(heavy["outlook"]["target"])) == ((7, 10), (5, 8))
    assert heavy["outlook"]["today"]["mean_replicas"] == pytest.approx(7 + 3 * BUSY, abs=0.1)
    assert "HPA idle-hpa keeps 3 to 20 pods at 60% of CPU" in words(run("recommend", *flags))


def test_hpas_from_a_file(prometheus, tmp_path):
    ns = "hpa-file"
    record(prometheus, ns, "web", RIGHT)
    flags = past.reading(prometheus, ns)
    assert past.targets(*flags)["web/app"]["cpu"] == "671m"

    file = tmp_path / "hpa.yaml"

    def write(name):
        file.write_text(
            "apiVersion: autoscaling/v1\nkind: HorizontalPodAutoscaler\nmetadata:\n  name: web\n"
            f"spec:\n  scaleTargetRef:\n    kind: Deployment\n    name: {name}\n"
            "  minReplicas: 2\n  maxReplicas: 10\n  targetCPUUtilizationPercentage: 60\n"
        )

    write("web")
    assert past.targets(*flags, f"--hpa={file}")["web/app"]["cpu"] == "1"
    trace = tmp_path / "trace.csv"
    run("export", "-o", trace, *flags)
    assert past.targets(f"--trace={trace}", f"--hpa={file}")["web/app"]["cpu"] == "1"
    said = by_workload("backtest", f"--trace={trace}", f"--hpa={file}", "--with-hpas")
    assert {own["mean"] for own in said["web"]["hpa"]["replicas"].values()} == {5}

    write("wbe")
    assert "no HPA of --hpa targets" in run("recommend", *flags, f"--hpa={file}").stderr
    file.write_text(json.dumps(objects.controller("Deployment", ns, "web", {})))
    assert "no usable HPA" in run("recommend", *flags, f"--hpa={file}", code=1).stderr
    assert "missing.yaml" in run("backtest", *flags, "--hpa=missing.yaml", code=1).stderr


def test_backtest_simulates_the_hpa(prometheus):
    ns = "hpa-backtest"
    for name, shape in {"heavy": HEAVY, "cramped": CRAMPED}.items():
        record(prometheus, ns, name, shape)
        record_hpa(prometheus, ns, name, shape)
    flags = past.reading(prometheus, ns)

    def replicas(*more):
        said = by_workload("backtest", *flags, *more)
        return said["heavy"]["hpa"]["replicas"], said["cramped"]["hpa"]["replicas"]

    (heavy, cramped), (sized_heavy, sized_cramped) = replicas(), replicas("--with-hpas")
    assert (sized_heavy["today"], sized_cramped["today"]) == (heavy["today"], cramped["today"])
    mean = 6 + 2 * BUSY
    today = {"least": 6, "most": 8, "mean": mean, "at_max": BUSY}
    today["hourly_cost"] = mean * cost(0.5, 256 * MI)
    assert cramped["today"] == pytest.approx(today, rel=0.02)
    for policy in ("classic", "adaptive"):
        # A request near the usage is far above 60%, so the HPA adds pods.
        assert cramped[policy]["at_max"] > 0.9
        assert heavy[policy]["hourly_cost"] > 1.1 * heavy["today"]["hourly_cost"]
        assert sized_cramped[policy]["at_max"] < 0.01
        assert sized_heavy[policy]["hourly_cost"] < 0.9 * heavy["today"]["hourly_cost"]

    table = run("backtest", *flags).stdout
    assert "today 2 to 8 6 to 8 6.5 25." in row(table, "UNDER AN HPA", "cramped")
    assert "add --with-hpas" in table
    assert "add --with-hpas" not in run("backtest", *flags, "--with-hpas").stdout
