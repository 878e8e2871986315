"""Each command and feature at one and ten times the size, in one namespace, with awkward selectors.

Work that grows in step with the cluster gives a ratio of 10 or less, and quadratic work about 100.
"""

import os
import resource
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from testbed.bench import specimen
from testbed.bench.fleet import REPLICAS, Fleet
from testbed.bench.generator import Generator
from testbed.bench.measure import measure
from testbed.control_plane import ControlPlane
from testbed.prometheus import Prometheus
from testbed.recommender import Recommender
from testbed.time_series import TimeSeries, usage
from testbed.units import HOUR, MINUTE

_LOOPS = 3
_FEATURES = (
    "",
    "--policy=adaptive",
    "--with-hpas",
    "--policy=adaptive --live-signals",
    "--fit-nodes",
    "--fit-quotas",
    "--capacity-metrics",
)
_COMMANDS = (
    "status -A {cluster}",
    "report -o {scratch} {cluster}",
    "capacity {cluster} {history}",
    "plan {cluster} {history}",
    "recommend {history}",
    "backtest {history}",
    "export -o {scratch} {history}",
)


def _history(fleet: Fleet) -> Iterator[TimeSeries]:
    """Two hours of each workload's first pod, and of two that have gone."""
    now = int(time.time())
    times = range(now - 2 * HOUR, now, 5 * MINUTE)
    for own in fleet.workloads:
        gone = [f"{own.name}-7c9f8b6d54-x7k2{letter}" for letter in "bc"[: REPLICAS - 1]]
        cores, memory = own.levels()["server"]
        for pod in (own.pod_name(0), *gone):
            labels = {"namespace": own.namespace, "pod": pod, "container": "server"}
            yield from usage(labels, times, [cores] * len(times), [memory] * len(times))


def _command_seconds(argv: list[str]) -> float:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    done = subprocess.run(argv, capture_output=True, text=True, env={"KUBECONFIG": os.devnull})
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(argv)}: {done.stderr}")
    return float(spent() - before)


def _seeding_seconds(plane: ControlPlane, server: Generator, binary: str, history: str) -> float:
    flags = ["--storage=prometheus", "--shadow", "--recommender-interval=1s", history]
    flags += ["--container-pod-name-label=pod", "--container-name-label=container"]
    with Recommender(plane, *flags, kubeconfig=server.kubeconfig, binary=Path(binary)) as run:
        run.wait_for("the history", lambda: "Loaded history" in run.log(), 600)
        return run.cpu_seconds()


def _seconds(
    plane: ControlPlane, kinds: dict[str, specimen.Kind], binary: str, vpas: int
) -> dict[str, float]:
    """Of CPU. For the service, its start-up and a few loops."""
    fleet = Fleet(vpas, 0, namespaces=1)
    server = Generator(plane, fleet, kinds)
    seconds = {}
    for feature in _FEATURES:
        argv = [binary, *feature.split(), f"--prometheus-address={server.prometheus_url}"]
        figures = measure(plane, server, fleet, argv, 1, _LOOPS)
        seconds[f"serve {feature}"] = figures["startup_cpu_s"] + _LOOPS * figures["cpu_s_per_loop"]
        server.reset()
    with Prometheus() as prometheus:
        prometheus.write(_history(fleet))
        history = f"--prometheus-address={prometheus.url}"
        seconds["serve --storage=prometheus"] = _seeding_seconds(plane, server, binary, history)
        places = {"cluster": f"--kubeconfig={server.kubeconfig}", "scratch": plane.new_path("out")}
        for line in _COMMANDS:
            words = [word.format(history=history, **places) for word in line.split()]
            seconds[words[0]] = _command_seconds([binary, *words])
    return seconds


def compare(binary: str, vpas: int) -> None:
    binary = str(Path(binary).absolute())
    with ControlPlane() as plane:
        kinds = specimen.collect(plane, awkward=True)
        small, large = (_seconds(plane, kinds, binary, size) for size in (vpas, 10 * vpas))
    print(f"{'CPU seconds':40}{vpas:>8}{10 * vpas:>8}   ratio")
    for name, seconds in small.items():
        print(f"{name:40}{seconds:8.2f}{large[name]:8.2f}{large[name] / seconds:8.1f}")
