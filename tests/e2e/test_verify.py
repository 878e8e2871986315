"""`snug verify`, against a real API server and Prometheus."""

import json
import shlex

import pytest

from laptop import run, snug
from past import steady
from scene import NOW
from testbed import objects, rbac
from testbed.time_series import TimeSeries, info
from testbed.units import DAY, GI, HOUR, MI, MINUTE, quantity, timestamp

END = NOW // 300 * 300
CHANGE = END - 26 * HOUR
OLD = {"requests": {"cpu": "1", "memory": "2Gi"}, "limits": {"cpu": "2", "memory": "2Gi"}}
NEW = {"requests": {"cpu": "500m", "memory": "1Gi"}, "limits": {"cpu": "1", "memory": "1Gi"}}
RESTARTS = "kube_pod_container_status_restarts_total"
MANIFEST = """\
apiVersion: apps/v1
kind: Deployment
metadata: {{name: {name}, namespace: {namespace}}}
spec:
  template:
    spec:
      containers:
        - name: app
          resources:
            requests: {{cpu: 500m, memory: 1Gi}}  # from the plan
            limits: {{cpu: 1, memory: 1Gi}}
"""


def app(resources):
    return objects.container() | {"resources": resources}


def plan_of(namespace, *names, before=OLD, after=NEW):
    """Each workload has one pod."""
    containers = [{"name": "app", "before": before, "after": after}]

    def workload(name):
        named = {"namespace": namespace, "kind": "Deployment", "name": name}
        return named | {
            "replicas": 1,
            "replicas_after": 1,
            "requested": {"cpu_cores": 1, "memory_bytes": 2 * GI},
            "saving": {"cpu_cores": 0.5, "memory_bytes": GI},
            "containers": containers,
            "change": named | {"api_version": "apps/v1", "containers": containers},
        }

    prices = {"core_hour": 0.04, "gib_hour": 0.005, "currency": "$"}
    plan = {"version": 1, "time": timestamp(CHANGE - HOUR), "prices": prices}
    return json.dumps(plan | {"workloads": [workload(name) for name in names]}, indent=2)


def pod_history(
    namespace, pod, resources, times, restarts=(), killed=False, throttled=0.0, cores=0.2
):
    """`restarts` are the times of those; the counter starts at 7 in a pod older than the data."""
    labels = {"namespace": namespace, "pod": pod, "container": "app"}
    series = steady(namespace, pod, times, cores=cores, memory=500 * MI)
    for part, amounts in resources.items():
        metric = f"kube_pod_container_resource_{part}"
        for resource, text in amounts.items():
            series.append(info(metric, times, float(quantity(text)), resource=resource, **labels))
    for kind, rate in (("periods", 10), ("throttled_periods", 10 * throttled)):
        counts = [(t - times[0]) * rate for t in times]
        metric = f"container_cpu_cfs_{kind}_total"
        series.append(TimeSeries(metric, labels | {"job": "kubelet"}, times, counts))
    counts = [7 * (times[0] < CHANGE) + sum(at <= t for at in restarts) for t in times]
    series.append(TimeSeries(RESTARTS, labels, times, counts))
    if killed:
        metric = "kube_pod_container_status_last_terminated_reason"
        since = range(restarts[0], times.stop, times.step)
        series.append(info(metric, since, reason="OOMKilled", **labels))
    return series


def history(namespace, name, change=CHANGE, **trouble):
    before = range(END - 3 * DAY, change, MINUTE)
    after = range(change + MINUTE, END + 15 * MINUTE, MINUTE)
    return pod_history(namespace, f"{name}-5d8f7c9b4d-x7k2p", OLD, before) + pod_history(
        namespace, f"{name}-6c9d8b7f5c-m4n8q", NEW, after, **trouble
    )


def verify(scene, plan, *flags, **options):
    """The findings by name."""
    done = snug(scene, "verify", "-", "-ojson", *flags, stdin=plan, **options)
    return {own["name"]: own for own in json.loads(done.stdout)["workloads"]}


def verdicts(findings):
    return {name: own["verdict"] for name, own in findings.items()}


def test_finds_regressions_and_undoes_only_those(scene, prometheus, tmp_path):
    ns = scene.name
    troubles = {
        "calm": {},
        "fresh": {"change": END - 2 * HOUR},
        "killed": {"restarts": [END - HOUR], "killed": True},
        "crashing": {"restarts": range(END - 10 * HOUR, END, HOUR)},
        "throttled": {"throttled": 0.3},
        "crowded": {},
    }
    for name, trouble in troubles.items():
        scene.workload(name, app(NEW))
        prometheus.write(history(ns, name, **trouble))
    waiting = range(END - 13 * HOUR - 5 * MINUTE, END + 15 * MINUTE, MINUTE)
    pod = "crowded-6c9d8b7f5c-zzzzz"
    prometheus.write(
        [info("kube_pod_status_phase", waiting, namespace=ns, pod=pod, phase="Pending")]
    )
    scene.workload("untouched", app(OLD))
    scene.workload("edited", objects.container())
    plan = plan_of(ns, *troubles, "untouched", "edited", "deleted")
    address = f"--prometheus-address={prometheus.url}"

    found = verify(scene, plan, address, code=3)
    assert verdicts(found) == {
        "calm": "ok",
        "fresh": "too_early",
        "killed": "regressed",
        "crashing": "regressed",
        "throttled": "regressed",
        "crowded": "attention",
        "untouched": "not_applied",
        "edited": "changed",
        "deleted": "gone",
    }
    assert found["calm"]["since"] == timestamp(CHANGE + 5 * MINUTE)
    # 730 hours of half a core at 0.04 and a GiB at 0.005.
    assert found["calm"]["realised_saving"] == {
        "cpu_cores": 0.5,
        "memory_bytes": GI,
        "monthly": 18.25,
    }
    assert found["throttled"]["checks"]["throttling"] == {
        "verdict": "regressed",
        "before": 0,
        "after": 0.3,
    }
    restarts = found["crashing"]["checks"]["restarts"]
    assert (restarts["before"], restarts["after"]) == (0, pytest.approx(10 * 24 / 26, rel=0.02))
    assert found["crowded"]["checks"]["pending"]["after"] == pytest.approx(0.5, abs=0.01)

    commands = snug(scene, "verify", "-", "-okubectl", address, stdin=plan, code=3).stdout
    lines = [shlex.split(line) for line in commands.splitlines()]
    assert [line[2] for line in lines] == [
        f"deployment/{n}" for n in ("crashing", "killed", "throttled")
    ]
    assert json.loads(lines[0][-1])["spec"]["template"]["spec"]["containers"][0]["resources"] == OLD

    manifests = {name: MANIFEST.format(name=name, namespace=ns) for name in ("calm", "killed")}
    for name, text in manifests.items():
        (tmp_path / f"{name}.yaml").write_text(text)
    table = snug(scene, "verify", "-", address, "--write", tmp_path, stdin=plan, code=3).stdout
    assert "0% -> 30% !" in table
    assert (tmp_path / "calm.yaml").read_text() == manifests["calm"]
    assert (tmp_path / "killed.yaml").read_text().count("memory: 2Gi}") == 2


def test_an_hpa_that_runs_to_its_maximum_regresses(scene, prometheus):
    """Four pods share the load of one. The scrape has renamed kube-state-metrics' labels."""
    api = scene.workload("api", app(NEW))
    target = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 30}}
    spec = {"scaleTargetRef": objects.reference(api.controller), "maxReplicas": 4}
    spec["metrics"] = [{"type": "Resource", "resource": target}]
    kind = "HorizontalPodAutoscaler"
    scene.api.create(objects.new("autoscaling/v2", kind, scene.name, "api", spec=spec))
    before = range(END - 3 * DAY, CHANGE, MINUTE)
    after = range(CHANGE + MINUTE, END + 15 * MINUTE, MINUTE)
    series = pod_history(scene.name, "api-5d8f7c9b4d-x7k2p", OLD, before)
    for letter in "bcdf":
        pod = f"api-6c9d8b7f5c-m4n8{letter}"
        series += pod_history(scene.name, pod, NEW, after, cores=0.05, restarts=[END - HOUR])

    def renamed(own):
        labels = {f"exported_{k}" if k != "resource" else k: v for k, v in own.labels.items()}
        return own._replace(labels=labels | {"namespace": "monitoring", "pod": "exporter"})

    prometheus.write(renamed(own) if own.metric.startswith("kube_") else own for own in series)
    address = f"--prometheus-address={prometheus.url}"
    found = verify(scene, plan_of(scene.name, "api"), address, code=3)["api"]
    assert found["checks"]["replicas"] == {"verdict": "regressed", "before": 1, "after": 4}
    assert found["checks"]["hpa_at_max"] == {"verdict": "regressed", "before": 0, "after": 1}
    assert found["checks"]["restarts"]["after"] == pytest.approx(24 / 26, rel=0.02)
    assert found["realised_saving"]["cpu_cores"] == -1


def test_verifies_what_plan_wrote(scene, prometheus):
    api = scene.workload("api", app(OLD))
    times = range(END - 8 * DAY, END + 15 * MINUTE, 2 * MINUTE)
    prometheus.write(pod_history(scene.name, "api-5d8f7c9b4d-x7k2p", OLD, times))
    address = f"--prometheus-address={prometheus.url}"
    plan = snug(scene, "plan", "-ojson", address).stdout
    assert verdicts(verify(scene, plan, address)) == {"api": "not_applied"}

    after = json.loads(plan)["workloads"][0]["change"]["containers"][0]["after"]
    scene.api.patch(api.controller, {"spec": {"template": {"spec": {"containers": [app(after)]}}}})
    assert verdicts(verify(scene, plan, address)) == {"api": "too_early"}


def test_goes_by_the_cluster_alone_and_only_reads(scene):
    scene.workload("quiet", app(NEW))
    scene.oom_kill(scene.workload("killed", app(NEW)).pods[0], NOW - HOUR)
    plan = plan_of(scene.name, "quiet", "killed")
    account = scene.plane.account()
    found = verify(scene, plan, account=account, code=3)
    assert verdicts(found) == {"quiet": "unverified", "killed": "regressed"}
    assert not [r for r in scene.plane.audit.requests(account.user) if r.is_write]


def test_warns_only_of_the_gaps_that_a_verdict_or_a_saving_depends_on(scene):
    """The account may list Deployments alone, and one of those is a retired Knative revision."""
    for generation, replicas in ((1, 0), (2, 1)):
        labels = {
            "serving.knative.dev/configuration": "hello",
            "serving.knative.dev/configurationGeneration": str(generation),
        }
        revision = scene.workload(f"hello-{generation}", app(NEW)).controller
        scene.api.patch(revision, {"metadata": {"labels": labels}, "spec": {"replicas": replicas}})
    account = scene.plane.account([rbac.rule(["apps"], "deployments", "list")])
    plan = plan_of(scene.name, "hello-2")
    done = snug(scene, "verify", "-", "-ojson", stdin=plan, account=account)
    warnings = " ".join(json.loads(done.stdout)["warnings"])
    assert "HPAs are left out" in warnings
    assert "LimitRanges are left out" in warnings
    assert "Quotas" not in warnings
    assert "Knative" not in warnings


def test_a_raise_that_fits_no_node_regresses(scene):
    pod = scene.add_pod(scene.workload("big", app(OLD)), phase="Pending")
    plan = plan_of(scene.name, "big", before=NEW, after=OLD)
    assert verdicts(verify(scene, plan)) == {"big": "too_early"}
    condition = {
        "type": "PodScheduled",
        "status": "False",
        "lastTransitionTime": timestamp(NOW - HOUR),
    }
    scene.api.patch_status(pod, {"conditions": [condition]})
    assert verdicts(verify(scene, plan, code=3)) == {"big": "regressed"}


def test_a_prometheus_that_fails_is_no_pass(scene, prometheus):
    scene.workload("api", app(NEW))
    address = f"--prometheus-address={prometheus.url}/elsewhere"
    assert verdicts(verify(scene, plan_of(scene.name, "api"), address, code=1)) == {
        "api": "unverified"
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_reads_a_plan_as_windows_saves_it_and_keeps_its_text_inert(scene, tmp_path, encoding):
    path = tmp_path / "plan.json"
    path.write_text(plan_of(scene.name, "é\x1b[2J"), encoding=encoding, newline="\r\n")
    table = snug(scene, "verify", path).stdout
    assert "é\\x1b[2j  gone" in table.lower()


def test_names_what_is_wrong_with_a_file(tmp_path):
    later = plan_of("shop", "api").replace('"version": 1', '"version": 2')
    assert "it has version 2" in run("verify", "-", stdin=later, code=1).stderr
    assert "snug plan -o json" in run("verify", "-", stdin="kind: Pod", code=1).stderr
    assert "cannot open it" in run("verify", tmp_path / "none.json", code=1).stderr
    elsewhere = run("verify", "-", "-n", "shpo", stdin=plan_of("shop", "api"), code=2)
    assert 'no changes in namespace "shpo"' in elsewhere.stderr
    assert "one plan" in run("verify", code=2).stderr
