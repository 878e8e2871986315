"""Series as real set-ups store them: from several clusters, relabelled, or unevenly timed."""

import itertools
import json
import random

import pytest

from expected import HALF_A_CORE_AND_1GI
from laptop import run
from past import END, exported, reading, steady, targets
from testbed.gateway import Gateway
from testbed.time_series import info, usage
from testbed.units import GI, HOUR, MINUTE

LATELY = range(END - 2 * HOUR, END + 1, MINUTE)
PODS = ["web-6dc6b6bb67-tvc2j", "web-6dc6b6bb67-x7k2p"]
STEADY_WEB = {"web/app": HALF_A_CORE_AND_1GI}
REQUESTS = "kube_pod_container_resource_requests"


def refusal(*flags):
    failed = run("recommend", "-o", "json", *flags, code=1)
    assert '"target"' not in failed.stdout
    return failed.stderr


@pytest.mark.parametrize(
    ("label", "own", "other", "choice"),
    [
        ("cluster", "live", "sandbox", "--prometheus-label=cluster=live"),
        ("k8s_cluster_name", "", "remote", '--prometheus-label=k8s_cluster_name=""'),
        ("prometheus", "east/k8s", "west/k8s", "--prometheus-label=prometheus=east/k8s"),
        ("job", "east", "west", "--prometheus-cadvisor-job-name=east"),
    ],
)
def test_namesakes_are_refused_until_one_is_chosen(prometheus, label, own, other, choice):
    namespace = f"namesakes-{label}"
    prometheus.write(steady(namespace, PODS[0], LATELY, **{label: own}))
    prometheus.write(steady(namespace, PODS[1], LATELY, cores=3, **{label: other}))
    flags = reading(prometheus, namespace)
    message = refusal(*flags)
    assert f'workload "web" has series with {label}="{own}" and with {label}="{other}"' in message
    assert choice.partition("=")[0] in message
    assert targets(*flags, choice) == STEADY_WEB
    assert {r["pod"] for r in exported(*flags, f"--prometheus-merge-label={label}")} == set(PODS)


def test_replicas_second_scrapes_restarts_and_nodes_merge_in_silence(prometheus):
    for node, pod in enumerate(PODS):
        for life, times in enumerate([LATELY[:60], LATELY[60:]]):
            labels = {"cluster": "live", "node": f"n{node}", "id": f"/kubepods/{node}{life:063x}"}
            labels["topology_kubernetes_io_zone"] = f"z{node}"
            for twin, job in itertools.product("ab", ["kubelet", "cadvisor"]):
                scrape = {"prometheus_replica": twin, "twin": twin, "job": job}
                prometheus.write(steady("twins", pod, times, **labels, **scrape))
    done = run("recommend", "-q", "-o", "json", *reading(prometheus, "twins"))
    (workload,) = json.loads(done.stdout)["workloads"]
    assert (workload["containers"][0]["target"], done.stderr) == (HALF_A_CORE_AND_1GI, "")


def test_a_label_that_could_be_either_is_a_warning(prometheus):
    prometheus.write(s for side in "ab" for s in steady("unsure", "db-0", LATELY, side=side))
    flags = ["recommend", "-q", *reading(prometheus, "unsure")]
    assert run(*flags).stderr.count("--prometheus-label side=VALUE") == 1
    assert run(*flags, "--prometheus-merge-label=side").stderr == ""


def test_another_clusters_requests_are_not_taken(prometheus):
    prometheus.write(steady("asks", "db-0", LATELY, cluster="a"))
    names = {"namespace": "asks", "pod": "db-0", "container": "app", "resource": "cpu"}
    prometheus.write(info(REQUESTS, LATELY, n, cluster=c, **names) for c, n in [("a", 1), ("b", 8)])
    assert "--prometheus-label cluster=" in refusal(*reading(prometheus, "asks"))


def test_relabelled_usage_is_refused_with_the_flags_that_read_it(prometheus):
    for namespace, cores in (("real-a", 0.5), ("real-b", 3)):
        real = {"exported_namespace": namespace, "exported_pod": PODS[0]}
        real |= {"exported_container": "app", "container": "cadvisor"}
        prometheus.write(steady("scraper", "cadvisor-x7k2p", LATELY, cores, **real))
    message = refusal(*reading(prometheus, "scraper"))
    flags = [word.rstrip(",") for word in message.split() if "=exported_" in word]
    assert len(flags) == 3
    assert targets(*reading(prometheus, "real-a"), *flags) == STEADY_WEB


def test_relabelled_objects_stay_in_their_own_namespace(prometheus):
    prometheus.write(steady("home", "a", LATELY) + steady("away", "a", LATELY))
    for app, cores, real in (("own", 1, ""), ("guest", 8, "away")):
        names = {"namespace": "home", "exported_namespace": real, "pod": "a"}
        prometheus.write(
            [
                info("kube_pod_labels", LATELY, label_app=app, **names),
                info(REQUESTS, LATELY, cores, container="app", resource="cpu", **names),
            ]
        )
    for namespace, want in (("home", ("own", "1")), ("away", ("guest", "8"))):
        output = run("recommend", "-o", "json", *reading(prometheus, namespace)).stdout
        (workload,) = json.loads(output)["workloads"]
        assert (workload["workload"], workload["containers"][0]["request"]["cpu"]) == want


def test_the_recommender_seeds_nothing_from_two_clusters(scene, prometheus):
    scene.workload("web")
    prometheus.write(s for c in "ab" for s in steady(scene.name, "web-1", LATELY, cluster=c))
    snug = scene.start("--storage=prometheus", f"--prometheus-address={prometheus.url}")
    snug.wait_for("the advice", lambda: "--prometheus-label cluster=" in snug.log())
    assert "Loaded history" not in snug.log()


def uneven(scrape):
    """As cAdvisor stamps its samples: up to 20 seconds before each scrape, of which some fail."""
    noise = random.Random(scrape)
    scrapes = [t for t in range(END - 2 * HOUR, END + 1, scrape) if noise.random() > 0.05]
    return tuple(sorted({round(t - noise.uniform(0, 20), 3) for t in scrapes}))


@pytest.mark.parametrize("scrape", [15, 30, 60])
def test_steady_cpu_reads_steady_on_uneven_timestamps(prometheus, scrape):
    times = uneven(scrape)
    prometheus.write(steady(f"uneven-{scrape}", PODS[0], times, cores=0.1))
    for step in (30, 60, 120, 240):
        flags = ["--history-length=1h", f"--history-resolution={step}s"]
        rows = exported(*reading(prometheus, f"uneven-{scrape}"), *flags)
        scraped = {-(-t // step) * step for t in times if t > END - HOUR}
        assert {int(r["timestamp"]): r["cpu_cores"] for r in rows} == dict.fromkeys(scraped, "0.1")


def test_a_burst_stays_in_its_minute_however_the_query_is_cut(prometheus):
    times = range(END - HOUR, END + 1, 15)
    cores = [2.1 if t == END - 10 * MINUTE - 30 else 0.1 for t in times]
    labels = {"namespace": "burst", "pod": PODS[0], "container": "app"}
    prometheus.write(usage(labels, times, cores, [GI] * len(times)))
    want = ["0.1"] * 9 + ["0.6"] + ["0.1"] * 10
    with Gateway(prometheus) as gateway:
        flags = [*reading(gateway, "burst"), "--history-length=20m", "--history-resolution=1m"]
        assert [row["cpu_cores"] for row in exported(*flags)] == want

        def refuse_many_samples(exchange, asked):
            code, body = gateway.forward(exchange)
            large = "time" in asked and body.count(b"],[") > 140
            return not exchange.reply(*((422, b"too many samples") if large else (code, body)))

        gateway.intercept = refuse_many_samples
        assert [row["cpu_cores"] for row in exported(*flags)] == want


def test_a_proxy_that_allows_only_range_queries(prometheus):
    prometheus.write(steady("ranges", PODS[0], LATELY))
    with Gateway(prometheus) as gateway:
        gateway.intercept = lambda exchange, asked: "time" in asked and not exchange.reply(403, b"")
        flags = [*reading(gateway, "ranges"), "--history-length=1h", "--history-resolution=1m"]
        assert targets(*flags) == STEADY_WEB
        assert "CPU may read low" in run("recommend", *flags).stderr
