"""One history and one VPA get one answer from every front end."""

import csv
import json

import pytest

from expected import target_for
from grpcurl import Grpcurl, address_of
from laptop import run, snug
from past import END, reading, targets
from scene import eventually
from testbed import objects, time_series
from testbed.pod_metrics import Usage, sample
from testbed.process import Process
from testbed.recommender import snug_binary
from testbed.units import DAY, GI, HOUR, MI, MINUTE, quantity, timestamp

POD = "web-5d4f8b7c9-x7k2p"
TIMES = range(END - 26 * HOUR, END + 1, MINUTE)
SPIKE = range(END - 20 * HOUR + 12 * MINUTE, END - 20 * HOUR + 42 * MINUTE)


def usage_at(time):
    """`proxy` is a native sidecar."""
    return {
        "app": Usage(0.5, 600 * MI if time in SPIKE else 40 * MI),
        "cache": Usage(0.5, GI),
        "proxy": Usage(0.5, 20 * MI),
    }


# With a peak for each hour, the spike is one of 27 and lies above the 90th percentile. A peak for
# each month is dated weeks ahead, which only a reader that knows the override will accept.
VPA_POLICIES = [
    {
        "containerName": "app",
        "memoryAggregationIntervalSeconds": HOUR,
        "maxAllowed": {"cpu": "300m"},
    },
    {
        "containerName": "cache",
        "memoryAggregationIntervalSeconds": 30 * DAY,
        "minAllowed": {"cpu": "2"},
    },
]
GRPC_POLICIES = [
    {
        "container": "app",
        "memory_aggregation_interval_seconds": HOUR,
        "max_allowed": {"cpu_millicores": 300},
    },
    {
        "container": "cache",
        "memory_aggregation_interval_seconds": 30 * DAY,
        "min_allowed": {"cpu_millicores": 2000},
    },
]


def amounts(cpu, memory):
    """Millicores and bytes, from quantities."""
    return int(quantity(cpu) * 1000), int(quantity(memory))


def from_the_service(scene, web):
    pod = objects.pod(scene.name, POD, web.labels, web.containers)
    pod["spec"]["initContainers"] = [objects.container("proxy") | {"restartPolicy": "Always"}]
    pod = scene.api.create(objects.owned_by(web.controller, pod))
    scene.start("--feature-gates=PerVPAConfig=true")
    scene.play([sample(pod, time, usage_at(time)) for time in TIMES])
    eventually(
        lambda: (scene.saved_samples(), scene.saved_samples(container="cache")), (len(TIMES),) * 2
    )
    scene.snug.wait_loops(2)
    assert scene.snug.terminate() == 0
    return {name: amounts(**target) for name, target in scene.targets("web").items()}


def from_explain(scene):
    done = snug(scene, "explain", "web", "-o", "json")
    assert done.stderr == ""
    reasons = json.loads(done.stdout)["explanation"]["containers"]
    return {own["name"]: (own["cpu"]["target"], own["memory"]["target"]) for own in reasons}


def from_the_standalone_server(policy, folder):
    settings = {
        "policy": f"POLICY_{policy.upper()}",
        "container_policies": GRPC_POLICIES,
        "native_sidecars": ["proxy"],
    }
    samples = [
        {
            "workload": "web",
            "pod": POD,
            "container": name,
            "time": timestamp(time),
            "usage": {"cpu_millicores": int(cores * 1000), "memory_bytes": memory},
        }
        for time in TIMES
        for name, (cores, memory) in usage_at(time).items()
    ]
    flags = ["--standalone", "--grpc-address=127.0.0.1:0", f"--state-dir={folder}/state"]
    server = Process([snug_binary(), "serve", *flags], folder / "standalone.log")
    try:
        server.wait_for("the state", lambda: "Loaded" in server.log())
        api = Grpcurl(address_of(server))
        api.call("Ingest", workloads=[{"name": "web", "settings": settings}], samples=samples)
        containers = api.call("GetRecommendation", name="web")["containers"]
    finally:
        server.kill()
    return {c["name"]: (int(c["cpu"]["target"]), int(c["memory"]["target"])) for c in containers}


def write_to_prometheus(prometheus, namespace):
    # A rate needs a scrape before the first.
    scrapes = range(TIMES.start - MINUTE, TIMES.stop, MINUTE)
    for name in usage_at(END):
        labels = {"namespace": namespace, "pod": POD, "container": name}
        cores, memory = zip(*(usage_at(time)[name] for time in scrapes), strict=True)
        prometheus.write(time_series.usage(labels, scrapes, cores, memory))
    labels = {"namespace": namespace, "pod": POD, "container": "proxy"}
    prometheus.write([time_series.info("kube_pod_init_container_info", scrapes, **labels)])


def from_recommend(*flags):
    return {
        name.removeprefix("web/"): amounts(**target) for name, target in targets(*flags).items()
    }


def from_backtest(policy, *flags):
    rows = csv.DictReader(
        run("backtest", f"--policy={policy}", "--emit=-", *flags).stdout.splitlines()
    )
    return {row["container"]: amounts(row["cpu_target"], row["memory_target"]) for row in rows}


@pytest.mark.parametrize("policy", ["classic", "adaptive"])
def test_every_front_end_gives_one_answer(scene, prometheus, tmp_path, policy):
    containers = (objects.container("app"), objects.container("cache"))
    web = scene.workload(
        "web", *containers, replicas=0, resourcePolicy={"containerPolicies": VPA_POLICIES}
    )
    scene.api.patch(web.vpa, {"metadata": {"annotations": {"snug/policy": policy}}})
    manifest = tmp_path / "vpa.yaml"
    manifest.write_text(scene.plane.kubectl("get", "vpa", "-n", scene.name, "-o", "yaml"))
    write_to_prometheus(prometheus, scene.name)
    history = [*reading(prometheus, scene.name), "--history-resolution=1m"]

    service = from_the_service(scene, web)
    others = {
        "explain": from_explain(scene),
        "standalone": from_the_standalone_server(policy, tmp_path),
        "recommend": from_recommend(*history, f"--vpa={manifest}"),
        "backtest": from_backtest(policy, *history, f"--vpa={manifest}"),
    }
    want = dict.fromkeys(others, service)
    if policy == "classic":
        # Only `recommend` gives a guarded target: the last day's peak, plus about 5%.
        want["recommend"] = service | {"app": (300, pytest.approx(600 * MI * 1.05, rel=0.002))}
    assert others == want
    if policy == "classic":  # the sidecar is not sized, and takes no share of the 250Mi
        assert service == {"app": (300, 125 * MI), "cache": (2000, target_for(GI))}
    else:
        assert (service["app"][0], service["cache"][0]) == (300, 2000)
        assert service["proxy"][1] == 250 * MI // 3


def test_with_no_vpa_a_sidecar_is_sized_outside_the_pod_minimum(prometheus):
    write_to_prometheus(prometheus, "no-vpa")
    sized = from_recommend(
        *reading(prometheus, "no-vpa"), "--pod-recommendation-min-memory-mb=4096"
    )
    assert {name: memory for name, (_, memory) in sized.items()} == {
        "app": 2 * GI,
        "cache": 2 * GI,
        "proxy": target_for(20 * MI),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("apiVersion: v1\nkind: ConfigMap\n", "has no usable VPA"),
        ("kind: [", "line 1"),
        (None, "No such file"),
    ],
)
def test_a_bad_vpa_file_is_refused(tmp_path, text, message):
    manifest = tmp_path / "vpa.yaml"
    if text:
        manifest.write_text(text)
    error = run("recommend", "--trace=unread.csv", f"--vpa={manifest}", code=1).stderr
    assert f"--vpa={manifest}" in error
    assert message in error
