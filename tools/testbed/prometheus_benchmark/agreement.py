"""How many targets from a trace in Prometheus agree with a direct replay of it."""

import csv
import gzip
import json
from collections import defaultdict
from pathlib import Path

from testbed.api import Json
from testbed.arithmetic import FIRST_BUCKET, bucket_position
from testbed.command import snug_output
from testbed.prometheus import Prometheus
from testbed.time_series import info, usage
from testbed.units import quantity

# Low floors and no margin, so that a target is the end of its histogram bucket.
BARE_TARGETS = (
    "--pod-recommendation-min-cpu-millicores=0",
    "--pod-recommendation-min-memory-mb=0",
    "--recommendation-margin-fraction=0",
)


def recommend(*flags: str) -> dict[tuple[str, str, str], Json]:
    """Targets by namespace, workload and container."""
    return {
        (workload["namespace"], workload["workload"], container["container"]): container["target"]
        for workload in json.loads(snug_output("recommend", "-q", "-ojson", *flags))["workloads"]
        for container in workload["containers"]
    }


def bucket(resource: str, target: str) -> int:
    return round(bucket_position(resource, float(quantity(target))))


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
