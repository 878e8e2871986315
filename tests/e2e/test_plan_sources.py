"""Where `snug plan` gets its usage, and what it does when it may not see everything."""

import json
import time

import pytest

from laptop import run
from past import steady
from planned import Site, app
from scene import NOW, stored_history
from testbed import objects, rbac
from testbed.fault_proxy import FaultProxy
from testbed.units import GI, HOUR, MINUTE, timestamp

RIGHT = ("Burstable", "600m 1280Mi", "- -")
LISTS = {
    "": "pods resourcequotas limitranges nodes namespaces services",
    "apps": "deployments statefulsets daemonsets replicasets",
    "batch": "cronjobs jobs",
    "autoscaling": "horizontalpodautoscalers",
    "autoscaling.k8s.io": "verticalpodautoscalers verticalpodautoscalercheckpoints",
    "argoproj.io": "rollouts",
}
USE_PROXY = rbac.rule([""], "services/proxy", "get")


def reader(plane, *rules, without=""):
    """An account with the permissions that docs/plan.md names."""
    kept = {g: set(names.split()) - set(without.split()) for g, names in LISTS.items()}
    lists = [rbac.rule([group], " ".join(names), "list") for group, names in kept.items() if names]
    return plane.account([*lists, *rules])


@pytest.fixture(scope="module")
def site(plane, prometheus):
    site = Site(plane, prometheus, "plan-sources")
    site.add("cut", app("1 2Gi"))
    site.add("raised", app("200m 512Mi"))
    site.add("db", app("1 2Gi"), kind="StatefulSet")
    return site


def plan_as(site, account):
    return site.plan(kubeconfig=site.plane.kubeconfig({"token": account.token}))


def test_it_only_reads(site):
    account = site.plane.account([rbac.rule(["*"], "*", "*")])
    assert plan_as(site, account).outcome("cut") == RIGHT
    assert {request.verb for request in site.plane.audit.requests(account.user)} == {"get", "list"}


def test_the_documented_permissions_are_enough(site):
    plan = plan_as(site, reader(site.plane))
    assert (plan.warnings, set(plan.commands())) == ("", {"cut", "raised", "db"})


@pytest.mark.parametrize(
    ("hidden", "held", "safe"),
    [
        ("horizontalpodautoscalers", "cut", {"raised"}),
        ("resourcequotas", "raised", {"cut", "db"}),
        ("limitranges", "cut", set()),
    ],
)
def test_what_it_may_not_list_holds_changes_back(site, hidden, held, safe):
    plan = plan_as(site, reader(site.plane, without=hidden))
    assert hidden in plan.warnings
    assert plan[held]["status"] == "review"
    assert "could not be read" in plan.verdict(held)
    assert set(plan.commands()) == safe
    assert hidden in plan.run("-o", "kubectl").stderr


def test_a_kind_that_it_may_not_list_is_named(site):
    plan = plan_as(site, reader(site.plane, without="statefulsets"))
    assert set(plan.workloads) == {"cut", "raised"}
    assert "StatefulSets are left out" in plan.warnings


def test_a_user_who_may_list_no_workloads_gets_an_error(site):
    kubeconfig = site.plane.kubeconfig({"token": site.plane.account([]).token})
    failed = site.run(kubeconfig=kubeconfig, code=1)
    assert "deployments" in failed.stderr
    assert not failed.stdout


def test_a_memory_limit_does_not_fall_safely_while_kills_cannot_be_seen(plane, prometheus):
    site = Site(plane, prometheus, "plan-cadvisor-only")
    site.add("guaranteed", app("1 2Gi", "1 2Gi"), state_metrics=False)
    site.add("burstable", app("1 2Gi", "- 2Gi"), state_metrics=False)
    plan = site.plan()
    assert "kube-state-metrics" in plan.warnings
    assert plan.verdict("guaranteed").startswith("review: It lowers a memory limit")
    assert plan.outcome("burstable") == ("Burstable", "600m 1280Mi", "- 2Gi")


def test_checkpoints_serve_where_there_is_no_prometheus(plane):
    site = Site(plane, None, "plan-checkpoints")
    web = site.add("web", app("1 2Gi"))
    site.add("without-vpa", app("1 2Gi"))
    assert "give --prometheus-address" in site.run(code=1).stderr

    site.api.create(objects.vpa(site.name, "web", web, updatePolicy={"updateMode": "Off"}))
    history = stored_history(GI, lastSampleStart=timestamp(NOW - HOUR))
    site.api.create(objects.checkpoint(site.name, "web", "app", history))
    plan = site.plan()
    assert plan.json["source"] == "the VPAs' checkpoints"
    assert "only workloads with a VPA" in plan.warnings
    assert plan.outcome("web") == RIGHT
    assert plan["without-vpa"]["status"] == "wait"


@pytest.fixture(scope="module")
def through_services(site):
    """Plans with no address, in a cluster with the Services of kube-prometheus-stack and Thanos.

    The API server refuses endpoints on loopback. So it authorizes each request and resolves the
    port, and where it then finds no endpoints, a stand-in asks Prometheus.
    """
    plane, monitoring = site.plane, Site(site.plane, None, "plan-monitoring")
    ports = {
        "thanos-query": {"grpc": 10901, "http": 10902},
        "kps-kube-prometheus-stack-prometheus": {"reloader-web": 8080, "http-web": 9090},
        "kps-kube-prometheus-stack-alertmanager": {"http-web": 9093},
        "kps-prometheus-node-exporter": {"http-metrics": 9100},
    }
    services = []
    for name, own in ports.items():
        spec = {"ports": [{"name": key, "port": port} for key, port in own.items()]}
        services.append(monitoring.create("v1", "Service", name, spec=spec))
        endpoints = objects.new("v1", "Endpoints", monitoring.name, name)
        plane.api.call("POST", f"/api/v1/namespaces/{monitoring.name}/endpoints", endpoints)

    # A server with no present usage is passed over.
    now = int(time.time())
    site.prometheus.write(steady(monitoring.name, "prometheus-0", (now - MINUTE, now)))

    def stand_in(exchange, fetch):
        reply = fetch()
        code, body = reply.status, reply.read()
        if b"no endpoints available" in body:
            path = exchange.path.partition("/proxy")[2]
            code, body = site.prometheus.request(exchange.command, path, exchange.body)
        exchange.reply(code, body)

    with FaultProxy(plane) as proxy, proxy.injecting("-prometheus:9090/proxy/", stand_in):

        def plan(account, **options):
            kubeconfig = plane.kubeconfig({"token": account.token}, {"server": proxy.url})
            return run("plan", "-n", site.name, "-ojson", f"--kubeconfig={kubeconfig}", **options)

        yield plan
    for service in services:
        plane.api.delete(service)


def test_it_finds_prometheus_and_reads_it_through_the_api_server(site, through_services):
    account = reader(site.plane, USE_PROXY)
    found = json.loads(through_services(account).stdout)
    assert found["source"] == "Prometheus plan-monitoring/kps-kube-prometheus-stack-prometheus"
    assert found["workloads"] == site.plan().json["workloads"]
    proxied = [r for r in site.plane.audit.requests(account.user) if r.resource == "services/proxy"]
    assert {request.verb for request in proxied} == {"get"}
    # Thanos comes first, and has no pods.
    assert list(dict.fromkeys(request.name for request in proxied)) == [
        "thanos-query:10902",
        "kps-kube-prometheus-stack-prometheus:9090",
    ]


def test_a_user_who_may_not_use_the_proxy_is_told_what_to_give(site, through_services):
    failed = through_services(reader(site.plane), code=1)
    assert "services/proxy" in failed.stderr
    assert "give --prometheus-address" in failed.stderr


@pytest.mark.parametrize(
    "flag",
    [
        "--include-review",
        "--prometheus-bearer-token=abc",
        "--prometheus-insecure",
        "--max-step=0.05",
        "--max-step=50",
        "--limits=none",
        "--group-by=a b",
        "--selector=a in b",
        "--price-per-core-hour=-1",
    ],
)
def test_a_flag_that_is_wrong_or_would_be_ignored_is_refused(flag):
    assert flag.partition("=")[0] in run("plan", flag, code=2).stderr
