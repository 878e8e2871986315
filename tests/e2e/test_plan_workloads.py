"""The workloads that `snug plan` covers, leaves out, selects and totals."""

import json

import pytest

from laptop import run
from planned import LATEST, STEP, TWO_DAYS, Site, app, define_rollouts, size, spelt, template_of
from testbed import objects
from testbed.prometheus import Prometheus
from testbed.units import DAY, HOUR, MI

LARGE = app("1 2Gi")
RIGHT = ("Burstable", "600m 1280Mi", "- -")
# The first hour of every six, up to three hours ago.
RUNS = tuple(t for t in TWO_DAYS if (t - LATEST + 4 * HOUR) % (6 * HOUR) < HOUR)


def foreign(api_version, kind, name):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "uid": name}}


def add_revision(site, generation, replicas):
    name = f"hello-0000{generation}"
    labels = {"service": "hello", "configuration": "hello", "revision": name}
    labels["configurationGeneration"] = str(generation)
    return site.add(
        f"{name}-deployment",
        LARGE,
        replicas=replicas,
        labels={f"serving.knative.dev/{key}": value for key, value in labels.items()},
        controller=foreign("serving.knative.dev/v1", "Revision", name),
    )


def scale_to_zero(site, name):
    site.api.patch(site.controllers[name], {"spec": {"replicas": 0}})
    for pod in site.pods[name]:
        site.api.delete(pod)


@pytest.fixture(scope="module")
def site(plane, prometheus):
    define_rollouts(plane)
    site = Site(plane, prometheus, "plan-kinds")
    add = site.add
    add("db", LARGE, kind="StatefulSet", replicas=2)
    add("manual", LARGE, kind="StatefulSet", spec={"updateStrategy": {"type": "OnDelete"}})
    add("agent", LARGE, kind="DaemonSet", replicas=3)
    add("report", LARGE, kind="CronJob", times=RUNS)
    site.api.delete(site.pods["report"][0])
    add("suspended", LARGE, kind="CronJob", times=RUNS, spec={"suspend": True})
    site.api.delete(site.pods["suspended"][0])
    add("export", app("600m 1Gi", "- 1Gi"), kind="CronJob", times=RUNS, memory=500 * MI)
    site.oom_kill(site.pods["export"][0], RUNS[-1] + STEP, then="terminated")
    site.api.patch_status(site.pods["export"][0], {"phase": "Failed"})

    add("canary", app("70m 128Mi", name="log"), LARGE, kind="Rollout", replicas=2)
    add("canary-bare", app(), kind="Rollout")
    add("template", LARGE, replicas=0)
    reference = {"workloadRef": objects.reference(site.controllers["template"]), "template": None}
    add("referring", LARGE, kind="Rollout", replicas=2, spec=reference)

    add("istio", LARGE, injected=[app("1 1Gi", "2 1Gi", name="istio-proxy")])
    add("linkerd", LARGE, injected=[app("1 1Gi", name="linkerd-proxy")])
    add("other-agent", LARGE, injected=[app("1 1Gi", name="tracer")])
    proxy = app("1 1Gi", name="proxy", restartPolicy="Always")
    add("native", LARGE, init=[app("2 2Gi", name="migrate"), proxy])

    add("operated", LARGE, controller=foreign("example.com/v1", "Queue", "orders"))
    add_revision(site, 1, replicas=1)
    scale_to_zero(site, "hello-00001-deployment")
    add_revision(site, 2, replicas=1)
    for name, mode in (("updated", "Recreate"), ("advised", "Off")):
        vpa = objects.vpa(site.name, name, add(name, LARGE), updatePolicy={"updateMode": mode})
        site.api.create(vpa)

    add("parked", LARGE)
    scale_to_zero(site, "parked")
    site.api.delete(add("deleted", LARGE))
    site.api.delete(site.pods["deleted"][0])
    add("silent", LARGE, times=range(LATEST - 4 * DAY, LATEST - 2 * DAY, STEP))
    site.api.create(objects.pod(site.name, "debug", {}, [LARGE]))
    yield site
    site.api.delete(site.controllers["agent"])


@pytest.fixture(scope="module")
def plan(site):
    return site.plan()


@pytest.mark.parametrize(("name", "pods"), [("db", 2), ("agent", 3), ("canary", 2), ("advised", 1)])
def test_each_kind_is_patched_and_counts_its_pods(plan, name, pods):
    assert plan.outcome(name) == RIGHT
    assert plan[name]["replicas"] == pods
    assert plan[name]["saving"]["memory_bytes"] == pods * 768 * MI


def test_pods_that_no_rollout_replaces_need_review(plan):
    assert plan["manual"]["status"] == "review"
    assert "OnDelete" in plan.verdict("manual")


def test_a_cronjob_between_runs_counts_for_the_time_that_it_runs(plan):
    assert plan.outcome("report") == RIGHT
    assert plan["report"]["replicas"] == pytest.approx(1 / 6, rel=0.2)


def test_a_suspended_cronjob_saves_nothing(plan):
    assert plan["suspended"]["saving"]["monthly"] == 0


def test_the_kill_that_failed_a_jobs_pod_is_seen(plan):
    assert plan["export"]["risks"] == ["1 OOM kill"]


def test_a_rollouts_patch_keeps_the_rest_of_its_template(site, plan):
    before, after = (
        template_of(own)["spec"]["containers"]
        for own in (site.controllers["canary"], plan.patched("canary"))
    )
    assert [own | {"resources": None} for own in after] == [
        own | {"resources": None} for own in before
    ]
    assert plan.outcome("canary-bare", "--include-review") == RIGHT


def test_a_rollout_with_a_workload_ref_is_changed_in_its_deployment(plan):
    assert "template" not in plan.workloads
    assert (plan["referring"]["kind"], plan["referring"]["replicas"]) == ("Rollout", 2)
    assert size(plan.pod("template")) == RIGHT[1:]


@pytest.mark.parametrize(
    ("name", "annotations"),
    [
        (
            "istio",
            {
                "sidecar.istio.io/proxyCPU": "500m",
                "sidecar.istio.io/proxyMemory": "512Mi",
                "sidecar.istio.io/proxyCPULimit": "2",
                "sidecar.istio.io/proxyMemoryLimit": "1Gi",
            },
        ),
        (
            "linkerd",
            {
                "config.linkerd.io/proxy-cpu-request": "500m",
                "config.linkerd.io/proxy-memory-request": "512Mi",
            },
        ),
        ("other-agent", {}),
    ],
)
def test_injected_sidecars_are_listed_apart(plan, name, annotations):
    assert [own["name"] for own in plan.pod(name)["spec"]["containers"]] == ["app"]
    (sidecar,) = plan[name]["injected"]
    assert (spelt(sidecar["after"])[0], sidecar["annotations"]) == ("500m 512Mi", annotations)
    assert plan[name]["saving"]["cpu_cores"] == 0.4


def test_a_native_sidecar_is_sized_and_an_init_container_is_not(plan):
    pod = plan.pod("native")
    assert [own["name"] for own in pod["spec"]["initContainers"]] == ["migrate", "proxy"]
    assert (size(pod, "migrate")[0], size(pod, "proxy")[0]) == ("2 2Gi", "500m 512Mi")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("operated", "Queue/orders would undo"),
        ("hello-00002-deployment", "Knative Service hello would undo"),
        ("updated", "VPA updated sets its pods' requests"),
    ],
)
def test_a_template_that_something_else_overrules_needs_review(plan, name, reason):
    assert plan.verdict(name).startswith(f"review: {reason}")
    assert name not in plan.commands()


def test_what_does_not_run_saves_nothing(plan):
    assert not {"deleted", "hello-00001-deployment"} & set(plan.workloads)
    assert "1 retired Knative revision" in plan.warnings
    assert plan.verdict("parked") == "keep: It is scaled to zero."
    assert plan["parked"]["requested"]["monthly"] == plan["updated"]["saving"]["monthly"] == 0


def test_old_history_does_not_size_todays_pods(plan):
    assert plan.verdict("silent").startswith("wait: Its history ends 2")


def test_a_pod_with_no_workload_is_said_to_be_left_out(plan):
    assert "Not covered: 1 pod with no controller." in plan.warnings


@pytest.fixture
def own_prometheus():
    """A plan of the whole cluster would also read what other tests have recorded."""
    with Prometheus() as prometheus:
        yield prometheus


def test_selecting_and_totalling_across_namespaces(plane, own_prometheus):
    east, west = (Site(plane, own_prometheus, f"plan-{name}") for name in ("east", "west"))
    for own, team in ((east, "shop"), (west, "data")):
        namespace = objects.new("v1", "Namespace", None, own.name)
        plane.api.patch(namespace, {"metadata": {"labels": {"suite": "totals", "team": team}}})
    east.add("web", app("4 8Gi"), replicas=2)
    east.add("search", app("4 8Gi"), labels={"team": "data"})
    west.add("etl", app("8 16Gi"))

    def totals(*flags):
        prices = ("--price-per-core-hour=0.1", "--price-per-gib-hour=0.01")
        cluster = f"--kubeconfig={plane.admin_kubeconfig}"
        found = json.loads(run("plan", "-ojson", cluster, *east.source(), *prices, *flags).stdout)
        groups = {own["name"]: own["safe_saving"]["monthly"] for own in found["groups"]}
        assert found["total"]["safe_saving"]["monthly"] == pytest.approx(sum(groups.values()))
        return groups

    # Halving 4 cores and 8Gi frees 0.24 an hour, and a month has 730.
    assert totals("-l", "suite=totals") == {"plan-east": 525.6, "plan-west": 350.4}
    assert totals("-l", "suite=totals", "--group-by=team") == {"shop": 350.4, "data": 525.6}
    assert totals("-l", "suite=totals,team!=shop") == {"plan-east": 175.2, "plan-west": 350.4}
    assert totals("-l", "suite=totals,app in (web)") == {"plan-east": 350.4}
    assert totals("-n", "plan-west") == {"plan-west": 350.4}
