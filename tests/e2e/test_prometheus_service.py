"""The recommender with history from a real Prometheus."""

import threading

import pytest

from expected import HALF_A_CORE_AND_1GI
from past import DAY_BEFORE, YESTERDAY, owner, steady
from scene import NOW, eventually
from testbed import pod_metrics
from testbed.gateway import Gateway
from testbed.time_series import info
from testbed.units import DAY, GI, MI, MINUTE, quantity

FLOORS = {"cpu": "25m", "memory": "250Mi"}
UNTIL_NOW = range(NOW - 2 * DAY, NOW + 1, MINUTE)


def storing_in(server):
    return ["--storage=prometheus", f"--prometheus-address={server.url}"]


def seeding_from(server):
    return ["--seed-from-prometheus", f"--prometheus-address={server.url}"]


@pytest.fixture
def gateway(prometheus):
    """Answers queries for usage only while `up` is set."""
    with Gateway(prometheus) as gateway:
        gateway.up = threading.Event()
        gateway.intercept = lambda exchange, parameters: (
            "max_over_time" in str(parameters)
            and not gateway.up.is_set()
            and not exchange.reply(503, b"down", "text/plain")
        )
        yield gateway


@pytest.mark.parametrize("resolution", ["5m", "1h"])
def test_two_days_of_history_count_as_two_days(scene, prometheus, resolution):
    scene.workload("web")
    prometheus.write(steady(scene.name, "web-1", UNTIL_NOW))
    prometheus.write(steady(scene.name, "web-1", UNTIL_NOW, container="init"))
    snug = scene.start(*storing_in(prometheus), f"--history-resolution={resolution}")
    assert snug.wait_for("a recommendation", lambda: scene.target("web")) == HALF_A_CORE_AND_1GI
    (app,) = scene.recommendations("web").values()
    # A confidence of 2 puts the upper bound at 1 + 1/2 times the target.
    assert float(quantity(app["upperBound"]["cpu"])) == pytest.approx(0.587 * 1.5, rel=0.02)
    assert "FetchingHistory" not in scene.conditions("web")
    assert snug.metric("vpa_recommender_prometheus_client_api_requests_count", code="200") > 0
    assert snug.terminate() == 0
    assert not [r for r in scene.requests() if "checkpoints" in r.uri]


def test_dead_pods_are_matched_by_owner_then_labels_then_name(scene, prometheus):
    ns = scene.name
    matched = ["owned", "labelled", "scraped", "named"]
    for name in (*matched, "disowned", "relabelled"):
        scene.workload(name)
    scene.workload("report", kind="CronJob", replicas=0)
    pods = ["a", "b", "c", "report-29000000-x7k2p"]
    pods += [f"{name}-6dc6b6bb67-tvc2j" for name in ("named", "disowned", "relabelled")]
    prometheus.write(series for pod in pods for series in steady(ns, pod, DAY_BEFORE))
    scrape = {"kubernetes_namespace": ns, "kubernetes_pod_name": "c", "pod_label_app": "scraped"}
    prometheus.write(
        [
            owner("kube_pod_owner", ns, "ReplicaSet", "first", pod="a"),
            owner("kube_replicaset_owner", ns, "Deployment", "owned", replicaset="first"),
            info("kube_pod_labels", DAY_BEFORE, namespace=ns, pod="b", label_app="labelled"),
            info("up", DAY_BEFORE, job="kubernetes-pods", **scrape),
            owner("kube_pod_owner", ns, "StatefulSet", "other", pod=pods[-2]),
            info("kube_pod_labels", DAY_BEFORE, namespace=ns, pod=pods[-2], label_app="disowned"),
            info("kube_pod_labels", DAY_BEFORE, namespace=ns, pod=pods[-1], label_app="other"),
        ]
    )
    scene.start(*storing_in(prometheus))
    for name in (*matched, "report"):
        eventually(lambda name=name: scene.target(name), HALF_A_CORE_AND_1GI)
    for name in ("disowned", "relabelled"):
        eventually(lambda name=name: scene.target(name), FLOORS)


@pytest.mark.parametrize("query", ["pods{{team='a'}}[8d]", "last_over_time(pods[{days}d])"])
def test_upstreams_label_flags(scene, prometheus, query):
    scene.workload("web")
    old = {"pod_name": "gone", "name": "app", "job": "kubernetes-cadvisor"}
    prometheus.write(steady(scene.name, "", container="", **old))
    prometheus.write(steady(scene.name, "", container="", cores=4, **old | {"job": "other"}))
    prometheus.write([info("pods", YESTERDAY, team="a", ns=scene.name, p="gone", l_app="web")])
    scene.start(
        *storing_in(prometheus),
        "--prometheus-cadvisor-job-name=kubernetes-cadvisor",
        "--container-pod-name-label=pod_name",
        "--container-name-label=name",
        f"--metric-for-pod-labels={query.format(days=8)}",
        "--pod-namespace-label=ns",
        "--pod-name-label=p",
        "--pod-label-prefix=l_",
    )
    eventually(lambda: scene.target("web"), HALF_A_CORE_AND_1GI)


def test_seeding_rides_out_an_outage_and_happens_once(scene, prometheus, gateway):
    web = scene.workload("web")
    prometheus.write(steady(scene.name, "web-1", UNTIL_NOW))
    prometheus.write(steady(scene.name, "later-2", UNTIL_NOW))
    snug = scene.start(*seeding_from(gateway))
    eventually(lambda: "FetchingHistory" in scene.conditions("web"), True)
    # Sampling goes on meanwhile, of times that Prometheus has too.
    scene.play(pod_metrics.steady(web.pods, NOW - 30 * MINUTE, NOW, cores=0.5, memory=300 * MI))
    eventually(lambda: scene.target("web").get("cpu"), "587m")
    snug.wait_loops(20)
    assert not scene.checkpoints()

    gateway.up.set()
    eventually(lambda: scene.target("web"), HALF_A_CORE_AND_1GI)
    assert "FetchingHistory" not in scene.conditions("web")
    eventually(lambda: scene.saved_samples("web") > 0, True)
    assert scene.saved_samples("web") == pytest.approx(2 * DAY / MINUTE, abs=15)

    scene.workload("later")
    eventually(lambda: scene.target("later"), HALF_A_CORE_AND_1GI)
    eventually(lambda: scene.saved_samples("later") > 0, True)
    assert snug.terminate() == 0
    again = scene.start(*seeding_from(gateway))
    again.wait_loops(3)
    assert again.metric("vpa_recommender_prometheus_client_api_requests_count") == 0


def test_a_published_target_is_not_lowered_while_history_loads(scene, prometheus, gateway):
    web = scene.workload("web")
    published = {"cpu": "2", "memory": "4Gi"}
    scene.publish(web, **published)
    prometheus.write(steady(scene.name, "web-1", UNTIL_NOW))
    snug = scene.start(*storing_in(gateway))
    scene.play(pod_metrics.steady(web.pods, NOW - MINUTE, NOW, cores=0.1, memory=GI))
    snug.wait_loops(60)  # by when the history is overdue
    eventually(lambda: "FetchingHistory" in scene.conditions("web"), True)
    assert scene.target("web") == published
    gateway.up.set()
    eventually(lambda: scene.target("web"), HALF_A_CORE_AND_1GI)


def test_refused_credentials_hold_nothing_up_and_a_new_token_is_used(
    scene, prometheus, gateway, tmp_path
):
    scene.workload("web")
    prometheus.write(steady(scene.name, "web-1"))
    gateway.intercept = lambda exchange, _: (
        exchange.headers["Authorization"] != "Bearer hush-new" and not exchange.reply(401, b"")
    )
    (tmp_path / "token").write_text("hush-old")
    snug = scene.start(*seeding_from(gateway), f"--prometheus-bearer-token-file={tmp_path}/token")
    snug.wait_for("the advice", lambda: "HTTP 401; check --prometheus-bearer" in snug.log())
    eventually(lambda: list(scene.conditions("web")), ["RecommendationProvided"])
    (tmp_path / "token").write_text("hush-new")
    eventually(lambda: scene.target("web"), HALF_A_CORE_AND_1GI)
    assert "hush" not in snug.log()


def test_no_history_is_explained_and_ends_the_wait(scene, prometheus):
    scene.workload("web")
    prometheus.write(steady(scene.name, "", container="", kubernetes_pod="web-1"))
    snug = scene.start(*seeding_from(prometheus))
    snug.wait_for("the labels", lambda: "labels are: job, kubernetes_pod, namespace" in snug.log())
    eventually(lambda: list(scene.conditions("web")), ["RecommendationProvided"])


def test_a_vpa_deleted_in_mid_load(scene, prometheus, gateway):
    gone = scene.workload("gone")
    scene.workload("web")
    prometheus.write(steady(scene.name, "gone-1") + steady(scene.name, "web-2"))
    snug = scene.start(*seeding_from(gateway))
    snug.wait_for("the outage", lambda: "Prometheus is failing" in snug.log())
    scene.api.delete(gone.vpa)
    snug.wait_loops(2)
    gateway.up.set()
    eventually(lambda: [c["spec"]["vpaObjectName"] for c in scene.checkpoints()], ["web"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--storage=prometheus", "--prometheus-address=ftp://x"], "--prometheus-address"),
        (["--storage=prometheus", "--history-length=week"], "--history-length=week"),
        (["--storage=prometheus", "--seed-from-prometheus"], "remove one"),
        (["--prometheus-bearer-token-file=/nonexistent"], "/nonexistent"),
        (["--use-external-metrics"], "needs --external-metrics-cpu-metric"),
    ],
)
def test_impossible_flags(scene, prometheus, flags, message):
    snug = scene.launch(f"--prometheus-address={prometheus.url}", *flags)
    assert snug.wait() == 1
    assert message in snug.log()
