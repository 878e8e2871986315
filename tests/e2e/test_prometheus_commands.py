"""backtest, export and recommend, on a real Prometheus and on trace files."""

import base64
import gzip
import itertools
import json
import math
import random
import shlex

import pytest

from expected import HALF_A_CORE_AND_1GI
from laptop import run
from past import DAY_BEFORE, END, TWO_DAYS, YESTERDAY, exported, owner, reading, steady, targets
from testbed import objects
from testbed.certificates import Authority
from testbed.gateway import Gateway
from testbed.process import Port
from testbed.prometheus import Prometheus
from testbed.tcp_server import hang_up
from testbed.time_series import CPU_METRIC, MEMORY_METRIC, info, usage
from testbed.units import DAY, GI, HOUR, MI, MINUTE, quantity

WEB = "web-6dc6b6bb67-tvc2j"
STEADY_WEB = {"web/app": HALF_A_CORE_AND_1GI}


def refusal(message):
    return json.dumps({"status": "error", "errorType": "execution", "error": message}).encode()


@pytest.fixture(scope="module")
def shop(prometheus):
    """A namespace of four noisy workloads."""
    noise = random.Random(1)
    for name, replica in itertools.product(["api", "cart", "db", "web"], range(2)):
        labels = {"namespace": "shop", "pod": f"{name}-{replica}", "container": "app"}
        cores = [noise.uniform(0.1, 1) for _ in TWO_DAYS]
        memory = [noise.randrange(GI, 2 * GI) for _ in TWO_DAYS]
        prometheus.write(usage(labels, TWO_DAYS, cores, memory))
    return exported(*reading(prometheus, "shop"))


def test_todays_labels_count_each_container_once(prometheus):
    prometheus.write(
        [
            *steady("today", WEB, name="1f3a"),
            *steady("today", WEB, job="cadvisor"),
            *steady("today", WEB, cores=4, memory=8 * GI, container=""),
            *steady("today", WEB, cores=4, memory=8 * GI, container="", name="pause"),
            *steady("today", WEB, cores=4, memory=8 * GI, container="POD"),
        ]
    )
    assert targets(*reading(prometheus, "today")) == STEADY_WEB


@pytest.mark.parametrize(
    ("namespace", "labels", "flags"),
    [
        ("upstream", {"pod_name": WEB, "name": "app", "job": "kubernetes-cadvisor"}, []),
        ("old-kubelet", {"pod_name": WEB, "container_name": "app", "name": "k8s_app_1"}, []),
        (
            "custom",
            {"p": WEB, "c": "app", "job": "mine"},
            [
                "--container-pod-name-label=p",
                "--container-name-label=c",
                "--prometheus-cadvisor-job-name=mine",
            ],
        ),
    ],
)
def test_other_labels(prometheus, namespace, labels, flags):
    prometheus.write(steady(namespace, "", container="", **labels))
    assert targets(*reading(prometheus, namespace), *flags) == STEADY_WEB


def test_one_cluster_of_several(prometheus):
    prometheus.write(steady("both", WEB, cluster="a") + steady("both", WEB, cores=3, cluster="b"))
    assert targets(*reading(prometheus, "both"), "--prometheus-label=cluster=a") == STEADY_WEB


def test_resets_gaps_and_nan_leave_the_usage_as_it_was(prometheus):
    times = tuple(t for t in TWO_DAYS if not END - 30 * HOUR < t < END - 27 * HOUR)
    cpu, memory = steady("rough", WEB, times)
    for i in range(700, len(times)):
        cpu.values[i] = (times[i] - times[699]) * 0.5  # the counter starts again
    for i in (100, 1505, *range(2000, 2020)):
        cpu.values[i] = memory.values[i] = math.nan
    prometheus.write([cpu, memory])
    rows = exported(*reading(prometheus, "rough"))
    assert {row["memory_bytes"] for row in rows} == {str(GI)}
    assert max(float(row["cpu_cores"]) for row in rows) == 0.5
    assert not [row for row in rows if END - 29 * HOUR < int(row["timestamp"]) < END - 27 * HOUR]
    assert targets(*reading(prometheus, "rough")) == STEADY_WEB


def test_a_five_minute_spike_between_hourly_steps(prometheus):
    cpu, memory = steady("spike", WEB, memory=300 * MI)
    memory.values[-40:-35] = [GI] * 5
    prometheus.write([cpu, memory])
    assert targets(*reading(prometheus, "spike"), "--history-resolution=1h") == STEADY_WEB


def test_short_jobs_and_rare_scrapes_keep_their_cpu(prometheus):
    for start in range(END - DAY + 7 * MINUTE, END, 6 * HOUR):
        pod = f"report-{start // 60}-x7k2p"
        prometheus.write(steady("sparse", pod, range(start, start + 3 * MINUTE, 30)))
    prometheus.write(steady("sparse", WEB, range(END - DAY + 17, END, 10 * MINUTE)))
    want = {"report/app": HALF_A_CORE_AND_1GI, **STEADY_WEB}
    assert targets(*reading(prometheus, "sparse")) == want
    assert targets(*reading(prometheus, "sparse"), "--history-resolution=1h") == want


def test_pods_are_grouped_by_owner_label_or_name(prometheus):
    pods = ["one", "two", "three", WEB, "db-0", "db-1"]
    prometheus.write(series for pod in pods for series in steady("owners", pod, YESTERDAY))
    prometheus.write(
        [
            owner("kube_pod_owner", "owners", "ReplicaSet", "first", pod="one"),
            owner("kube_replicaset_owner", "owners", "Deployment", "api", replicaset="first"),
            owner(
                "kube_pod_owner",
                "monitoring",
                "DaemonSet",
                "agent",
                pod="kube-state-metrics-0",
                exported_namespace="owners",
                exported_pod="two",
            ),
            info("kube_pod_labels", YESTERDAY, namespace="owners", pod="three", label_app="cart"),
        ]
    )
    got = {(row["workload"], row["pod"]) for row in exported(*reading(prometheus, "owners"))}
    assert got == set(zip(["api", "agent", "cart", "web", "db", "db"], pods, strict=True))


def test_names_stay_text_in_queries(prometheus):
    namespace = 'a"} or {b=~".*\\'
    prometheus.write(series for pod in ['x"|.*', "(y"] for series in steady(namespace, pod))
    with Gateway(prometheus) as gateway:

        def one_pod_at_a_time(exchange, parameters):
            refuse = "query" in parameters and "pod=~" not in parameters["query"][0]
            return refuse and not exchange.reply(422, refusal("too many series"))

        gateway.intercept = one_pod_at_a_time
        got = targets(*reading(gateway, namespace), "--history-length=1h")
    assert got == {'x"|.*/app': HALF_A_CORE_AND_1GI, "(y/app": HALF_A_CORE_AND_1GI}


def test_a_query_that_prometheus_refuses_is_split():
    with Prometheus("--query.max-samples=400") as strict, Gateway(strict) as gateway:
        strict.write(series for i in range(4) for series in steady("big", f"web-{i}"))
        codes = []

        def note(exchange, _):
            code, body = gateway.forward(exchange)
            codes.append(code)
            exchange.reply(code, body)
            return True

        gateway.intercept = note
        rows = exported(*reading(gateway, "big"))
    assert 422 in codes
    assert len(rows) == 4 * 2 * DAY // (5 * MINUTE)


def test_over_11000_points_are_never_asked_for(prometheus, shop):
    with Gateway(prometheus) as gateway:
        points = []

        def note(_, asked):
            if "step" in asked:
                span = int(asked["end"][0]) - int(asked["start"][0])
                points.append(span / int(asked["step"][0]) + 1)

        gateway.intercept = note
        targets(*reading(gateway, "shop"), "--history-resolution=1m")
    assert 1000 < max(points) <= 11000


def test_an_outage_in_mid_load_loses_nothing(prometheus, shop):
    with Gateway(prometheus) as gateway:
        faults = ["busy", "down", "cut", "hang up", "cut"]

        def fail(exchange, parameters):
            if "max_over_time" not in str(parameters) or not faults:
                return False
            match faults.pop():
                case "busy":
                    exchange.reply(429, b"slow down", "text/plain")
                case "down":
                    exchange.reply(502, b"<html>Bad Gateway</html>", "text/html")
                case "cut":
                    body = gateway.forward(exchange)[1]
                    exchange.reply(200, body[: len(body) // 2])
                case "hang up":
                    hang_up(exchange.connection)
            return True

        gateway.intercept = fail
        assert exported(*reading(gateway, "shop")) == shop
    assert not faults


def test_one_failing_namespace_leaves_the_rest(tmp_path):
    with Prometheus() as own, Gateway(own) as gateway:
        own.write(steady("bad", "db-0") + steady("good", WEB))
        gateway.intercept = lambda exchange, parameters: (
            '"bad"' in str(parameters) and not exchange.reply(422, refusal("limit reached"))
        )
        flags = reading(gateway, "")
        assert targets(*flags, code=1) == STEADY_WEB
        failed = run("export", "-o", tmp_path / "trace.csv", *flags, code=1)
    assert 'namespace "bad" is left out' in failed.stderr
    assert "limit reached" in failed.stderr
    assert not list(tmp_path.iterdir())


def test_an_empty_result_names_the_query_and_the_labels(prometheus, shop):
    def error(namespace, *flags):
        return run("recommend", *reading(prometheus, namespace), *flags, code=1).stderr

    prometheus.write(steady("odd", "", container="", kubernetes_pod=WEB, ctr="app"))
    assert f'{MEMORY_METRIC}{{namespace="odd",pod!=""' in error("odd")
    assert "labels are: ctr, job, kubernetes_pod, namespace; its jobs are: kubelet" in error("odd")
    prometheus.write(steady("0-first", WEB))  # only the first few are named
    assert "0-first" in error("shoe").partition("Its namespaces")[2]
    assert "check --history-cpu-metric" in error("shop", "--history-cpu-metric=cpu")
    assert "no such metric" in error("", "--history-memory-metric=memory")


def test_credentials_tls_tenant_and_prefix(prometheus, tmp_path):
    prometheus.write(steady("guarded", WEB))
    authority = Authority(tmp_path / "ca")
    (tmp_path / "token").write_text("hush-token\n")
    basic = "Basic " + base64.b64encode(b"me:hush@word").decode()
    with Gateway(prometheus, "/prometheus", authority.server()) as gateway:

        def guard(exchange, _):
            if exchange.command == "POST":
                return not exchange.reply(405, b"only GET", "text/plain")
            sent = exchange.headers["Authorization"]
            allowed = sent in ("Bearer hush-token", basic)
            if allowed and exchange.headers["X-Scope-OrgID"] == "team-a":
                return False
            return not exchange.reply(401, f"you sent {sent}".encode(), "text/plain")

        gateway.intercept = guard
        url = f"{gateway.url}/prometheus/"
        common = [*reading(gateway, "guarded"), f"--prometheus-address={url}"]
        common += ["--prometheus-header=X-Scope-OrgID: team-a"]
        trust = f"--prometheus-ca-file={authority.certificate}"
        for flags in (
            [trust, "--prometheus-bearer-token=hush-token"],
            [trust, f"--prometheus-bearer-token-file={tmp_path}/token"],
            ["--prometheus-insecure", "--username=me", "--password=hush@word"],
            [trust, "--prometheus-address=" + url.replace("//", "//me:hush%40word@")],
        ):
            assert targets(*common, *flags) == STEADY_WEB
        login = {"PROMETHEUS_USERNAME": "me", "PROMETHEUS_PASSWORD": "hush@word"}
        assert targets(*common, trust, env=login) == STEADY_WEB

        wrong = run("recommend", *common, trust, "--prometheus-bearer-token=hush-old", code=1)
        assert "401" in wrong.stderr
        assert "hush" not in wrong.stderr
        assert "certificate" in run("recommend", *common, code=1).stderr


def test_a_server_that_is_not_there_keeps_the_old_file(tmp_path):
    port = Port()
    (tmp_path / "trace.csv").write_text("old")
    address = f"--prometheus-address=http://{port.address}"
    assert "connect" in run("export", address, "-o", tmp_path / "trace.csv", code=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    port.release()


def test_a_backtest_of_prometheus_is_that_of_its_export(prometheus, tmp_path):
    prometheus.write(steady("rollout", "web-6dc6b6bb67-tvc2j", DAY_BEFORE))
    prometheus.write(steady("rollout", "web-7f9c8d5b44-x7k2p", YESTERDAY))
    names = {"namespace": "rollout", "pod": "web-7f9c8d5b44-x7k2p", "container": "app"}
    prometheus.write(
        info("kube_pod_container_resource_requests", YESTERDAY, value, resource=resource, **names)
        for resource, value in (("cpu", 2), ("memory", 3 * GI))
    )
    direct = run("backtest", "-o", "json", *reading(prometheus, "rollout"))
    assert "Reading Prometheus" in direct.stderr
    total = json.loads(direct.stdout)["total"]
    assert (total["today"]["cpu_reserved"], total["today"]["memory_reserved"]) == pytest.approx(
        (4, 3)
    )
    assert total["classic"]["cpu_reserved"] == pytest.approx(0.587 / 0.5)

    trace = tmp_path / "trace.csv.gz"
    run("export", "-o", trace, *reading(prometheus, "rollout"))
    assert run("backtest", "-o", "json", "--trace", trace).stdout == direct.stdout
    piped = run("backtest", "--trace=-", stdin=gzip.decompress(trace.read_bytes()).decode())
    assert "4.00x" in piped.stdout
    assert "\r" not in piped.stderr


def test_targets_are_within_a_bucket_of_a_direct_replay(prometheus, tmp_path):
    noise = random.Random(2)
    lines = ["timestamp,namespace,workload,pod,container,cpu_cores,memory_bytes"]
    for i in range(20):
        load = [(1 + i) * (1.5 + math.sin(i + t * math.tau / DAY)) for t in TWO_DAYS]
        cores = [round(x / 20 * noise.lognormvariate(0, 0.05), 3) for x in load]
        memory = [int(x * 100 * MI * noise.lognormvariate(0, 0.1)) for x in load]
        labels = {"namespace": "same", "pod": f"w{i}-0", "container": "app"}
        prometheus.write(usage(labels, TWO_DAYS, cores, memory))
        rows = zip(TWO_DAYS, cores, memory, strict=True)
        lines += (f"{t},same,w{i},w{i}-0,app,{c},{m}" for t, c, m in rows)
    (tmp_path / "trace.csv").write_text("\n".join(lines))
    direct = targets("--trace", tmp_path / "trace.csv")
    loaded = targets(*reading(prometheus, "same"))
    assert len(direct) == 20
    # A bucket ends at 1.05 times the last one's end plus 10m or 10M, which the margin makes 11.5.
    # Rounding down to millicores, before and after the margin, can part two targets by 2.3m more.
    for name, target in direct.items():
        for resource, step in (("cpu", 0.014), ("memory", 12e6)):
            low, high = sorted(quantity(t[resource]) for t in (target, loaded[name]))
            assert high <= low * 1.05 + step


def test_kubectl_accepts_the_patches(prometheus, scene):
    kinds = {"web": "Deployment", "db": "StatefulSet", "report": "CronJob"}
    for name, kind in kinds.items():
        controller = objects.controller(kind, scene.name, name, {"app": name})
        if name == "web":
            controller["spec"]["template"]["spec"]["initContainers"] = [objects.container("proxy")]
        scene.api.create(controller)
    for pod in (WEB, "db-0", "report-29000000-x7k2p", "once"):
        prometheus.write(steady(scene.name, pod))
    names = {"namespace": scene.name, "pod": WEB, "container": "proxy"}
    prometheus.write(steady(scene.name, WEB, container="proxy"))
    prometheus.write([info("kube_pod_init_container_info", YESTERDAY, **names)])
    prometheus.write([owner("kube_pod_owner", scene.name, "Job", "migrate", pod="once")])

    printed = run("recommend", "-o", "kubectl", *reading(prometheus, scene.name))
    assert "no patch for Job" in printed.stderr
    commands = [shlex.split(line) for line in printed.stdout.splitlines()]
    patches = run("recommend", "-o", "patch", *reading(prometheus, scene.name)).stdout
    assert (len(commands), len(patches.splitlines())) == (4, 3)  # by container, and by workload
    for patch in patches.splitlines():
        name = json.loads(patch)["metadata"]["name"]
        flags = ["-n", scene.name, "-p", patch, "--dry-run=server", "-oyaml"]
        patched = scene.plane.kubectl("patch", kinds[name], name, *flags)
        assert patched.count("cpu: 587m") == (2 if name == "web" else 1)
    for command in commands:
        scene.plane.kubectl(*command[1:])
    stored = scene.plane.kubectl("get", "-n", scene.name, "deploy,sts,cronjob", "-o", "yaml")
    assert stored.count("cpu: 587m") == stored.count("memory: 1182Mi") == 4


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["backtest"], "either --trace FILE or --prometheus-address URL"),
        (["backtest", "--trace=a", "-o", "xml"], "one of table, json"),
        (["recommend", "trace.csv"], "takes only flags"),
        (["export", "--trace=a"], "-o FILE"),
        (["recommend", "--trace=a", "--history-length=1d"], "--history-length has no effect"),
        (["recommend", "--trace=a", "--risk=low"], "--risk has no effect with --policy=classic"),
        (["plan", "--policy=adaptive", "--target-cpu-percentile=0.5"], "percentile has no effect"),
        (["report", "--currency=E", "--nodes=false"], "no effect without --price-per-core-hour"),
        (["report", "--currency=E", "--opencost=false"], "no effect without --price-per-core-hour"),
    ],
)
def test_wrong_use(args, message):
    assert message in run(*args, code=2).stderr


@pytest.mark.parametrize(
    "flag",
    [
        "--history-length=week",
        "--skip-bad-rows",
        "--history-resolution=500ms",
        f"--history-cpu-metric=sum({CPU_METRIC})",
        "--container-name-label=a b",
        "--prometheus-label=cluster",
        "--prometheus-merge-label=a=b",
        "--prometheus-header=A: b\r\nC: d",
    ],
)
def test_wrong_flags_are_named(prometheus, flag):
    failed = run("recommend", *reading(prometheus, "shop"), flag, code=2)
    assert flag.partition("=")[0] in failed.stderr
