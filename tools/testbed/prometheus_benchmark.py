"""Measures loading history from a real, back-filled Prometheus.

By default: the time and peak memory of the recommender and of `snug recommend`, for generated
usage. With --trace: how many targets from that file in Prometheus agree with a direct replay.
"""

import argparse
import csv
import gzip
import itertools
import json
import math
import random
import re
import subprocess
import time
from array import array
from collections import defaultdict
from pathlib import Path

from testbed import command, objects
from testbed.api import Json
from testbed.control_plane import ControlPlane
from testbed.metrics_server import MetricsServer
from testbed.namespace import Namespace
from testbed.process import without_proxies
from testbed.prometheus import Prometheus, info, usage
from testbed.recommender import Recommender, snug_binary
from testbed.units import DAY, GI, MINUTE, quantity

CONTAINERS = ("app", "proxy")
REPLICAS = 2
WORKLOADS_PER_NAMESPACE = 25
# Low floors and no margin, so that a target is the end of its histogram bucket.
BARE_TARGETS = (
    "--pod-recommendation-min-cpu-millicores=0",
    "--pod-recommendation-min-memory-mb=0",
    "--recommendation-margin-fraction=0",
)
FIRST_BUCKET = {"cpu": 0.01, "memory": 1e7}


def recommend(*flags: str) -> dict[tuple[str, str, str], Json]:
    """Targets by namespace, workload and container."""
    argv = [str(snug_binary()), "recommend", "-q", "-o", "json", *flags]
    done = subprocess.run(argv, stdout=subprocess.PIPE, env=without_proxies())
    if done.returncode:
        raise command.CommandError("snug recommend failed")
    return {
        (workload["namespace"], workload["workload"], container["container"]): container["target"]
        for workload in json.loads(done.stdout)["workloads"]
        for container in workload["containers"]
    }


def peak_mib(pid: int) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else math.nan


def fill(plane: ControlPlane, prometheus: Prometheus, workloads: int, days: int) -> list[Namespace]:
    """Scrapes a minute apart, with a daily cycle and noise."""
    now = int(time.time())
    times = range(now - days * DAY, now + 1, MINUTE)
    noise = random.Random(1)
    shapes = []
    for size in range(1, 11):
        load = [size * (1.5 + math.sin(t * math.tau / DAY)) for t in times]
        cores = [x / 20 * noise.lognormvariate(0, 0.3) for x in load]
        memory = array("d", (int((x / 10 + noise.random()) * GI) for x in load))
        shapes.append(usage({}, times, cores, memory))
    next_shape = itertools.cycle(shapes)
    namespaces: list[Namespace] = []
    for i in range(workloads):
        if i % WORKLOADS_PER_NAMESPACE == 0:
            namespaces.append(Namespace(plane.api, f"team-{len(namespaces)}"))
        namespace = namespaces[-1]
        specs = map(objects.container, CONTAINERS)
        for pod in namespace.workload(f"service-{i}", *specs, replicas=REPLICAS).pods:
            names = {"namespace": namespace.name, "pod": objects.name_of(pod)}
            prometheus.write(
                series._replace(labels=names | {"container": container})
                for container in CONTAINERS
                for series in next(next_shape)
            )
    return namespaces


def measure_load(containers: int, days: int) -> None:
    workloads = max(1, containers // (REPLICAS * len(CONTAINERS)))
    with ControlPlane() as plane, Prometheus() as prometheus:
        MetricsServer(plane)
        print(f"Back-filling {days} days for {workloads * REPLICAS * len(CONTAINERS)} containers")
        namespaces = fill(plane, prometheus, workloads, days)
        source = (f"--prometheus-address={prometheus.url}", f"--history-length={days}d")

        started = time.monotonic()
        with Recommender(plane, "--storage=prometheus", *source) as snug:

            def loaded() -> list[str] | None:
                counts = re.findall(r"history from Prometheus for (\d+)", snug.log())
                return counts if len(counts) == len(namespaces) else None

            seeded = sum(map(int, snug.wait_for("the history", loaded, seconds=3600)))
            print(
                f"recommender:    {time.monotonic() - started:.1f} s, {peak_mib(snug.pid):.0f} MiB,"
                f" history for {seeded} of {workloads} VPAs"
            )

        started = time.monotonic()
        process = plane.spawn(snug_binary(), "recommend", "-q", *source)
        peak = 0.0
        while process.running():
            peak = max(peak, peak_mib(process.pid))
            time.sleep(0.05)
        if process.wait():
            raise command.CommandError(process.log())
        print(f"snug recommend: {time.monotonic() - started:.1f} s, {peak:.0f} MiB")


def bucket(resource: str, target: str) -> int:
    return round(math.log(float(quantity(target)) * 0.05 / FIRST_BUCKET[resource] + 1, 1.05))


def compare(trace: Path, flags: list[str]) -> None:
    rows: dict[tuple[str, ...], list[tuple[int, float, float]]] = defaultdict(list)
    with gzip.open(trace, "rt") if trace.suffix == ".gz" else trace.open() as file:
        for row in csv.DictReader(file):
            key = (row["namespace"], row["workload"], row["pod"], row["container"])
            values = float(row["cpu_cores"]), float(row["memory_bytes"])
            rows[key].append((int(row["timestamp"]), *values))
    first = min(min(samples)[0] for samples in rows.values())
    last = max(max(samples)[0] for samples in rows.values())

    with Prometheus() as prometheus:
        for (namespace, workload, pod, container), samples in rows.items():
            times, cores, memory = zip(*sorted(samples), strict=True)
            names = {"namespace": namespace, "pod": pod}
            owner = names | {"owner_kind": "Deployment", "owner_name": workload}
            series = usage(names | {"container": container}, times, cores, memory)
            prometheus.write([*series, info("kube_pod_owner", times[:1], 1, **owner)])
        source = [f"--prometheus-address={prometheus.url}", f"--history-end={last}"]
        loaded = recommend(
            *source, f"--history-length={last - first + 600}s", *BARE_TARGETS, *flags
        )
    direct = recommend(f"--trace={trace}", *BARE_TARGETS)
    agree = {
        resource: {
            key
            for key in direct.keys() & loaded.keys()
            if abs(
                bucket(resource, direct[key][resource]) - bucket(resource, loaded[key][resource])
            )
            <= 1
        }
        for resource in FIRST_BUCKET
    }
    print(
        f"{trace.name}: of {len(direct)} containers, within one bucket:"
        f" {len(agree['cpu'])} for CPU,"
        f" {len(agree['memory'])} for memory, {len(agree['cpu'] & agree['memory'])} for both"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/prometheus-benchmark", description=__doc__)
    parser.add_argument("--containers", type=int, default=2000)
    parser.add_argument("--days", type=int, default=8, choices=range(1, 45), metavar="DAYS")
    parser.add_argument("--trace", type=Path, help="of at most 44 days, in plain numbers")
    parser.add_argument("--resolution", default="5m", help="--history-resolution, for --trace")
    options = parser.parse_args()
    command.build_snug()
    if options.trace:
        compare(options.trace, [f"--history-resolution={options.resolution}"])
    else:
        measure_load(options.containers, options.days)


if __name__ == "__main__":
    command.run("prometheus-benchmark", main)
