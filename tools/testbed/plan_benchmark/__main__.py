"""Measures `snug plan` on Deployments in a real API server, with 8 days of history.

A stand-in answers for Prometheus at once, so the time that a real one takes comes on top.
"""

import argparse
import json
import resource
import time

from testbed import command
from testbed.control_plane import ControlPlane
from testbed.plan_benchmark.fleet import create_fleet, make_fleet
from testbed.plan_benchmark.stand_in import StandIn
from testbed.recommender import snug_binary
from testbed.units import MI


def _children_cpu_seconds() -> float:
    """Of those that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(plane: ControlPlane, prometheus: StandIn, flags: list[str]) -> None:
    own = [f"--kubeconfig={plane.admin_kubeconfig}", f"--prometheus-address={prometheus.url}"]
    prometheus.reply_sizes.clear()
    started, cpu = time.monotonic(), _children_cpu_seconds()
    process = plane.spawn(snug_binary(), "plan", "--output=json", *own, *flags)
    peak = 0.0
    while process.running():
        peak = max(peak, process.peak_mib())
        time.sleep(0.01)
    wall, cpu = time.monotonic() - started, _children_cpu_seconds() - cpu
    log = process.log()
    if process.wait():
        raise command.CommandError(log)
    # Progress and warnings are in the same log.
    plan, _ = json.JSONDecoder().raw_decode(log, log.index("{"))
    counts = ", ".join(f"{count} {name}" for name, count in plan["total"]["workloads"].items())
    hours = min(workload["history_hours"] for workload in plan["workloads"])
    sizes = prometheus.reply_sizes
    print(f"Read {sum(sizes) / MI:,.0f} MiB in {len(sizes):,} replies")
    print(f"Planned {counts}, each from at least {hours} hours of history")
    print(f"snug plan: {wall:.1f} s, {cpu:.1f} s of CPU, {peak:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/plan-benchmark", description=__doc__)
    parser.add_argument("--workloads", type=int, default=5000)
    parser.add_argument("--namespaces", type=int, default=100)
    parser.add_argument("--replicas", type=int, default=2, help="pods of each workload")
    parser.add_argument("flags", nargs="*", metavar="FLAG", help="for snug plan, after --")
    options = parser.parse_args()
    command.build_snug()
    fleet = make_fleet(options.workloads, options.namespaces, options.replicas)
    with ControlPlane() as plane, StandIn(fleet) as prometheus:
        print(f"Creating {len(fleet):,} Deployments and {len(fleet) * options.replicas:,} pods")
        create_fleet(plane.api, fleet)
        measure(plane, prometheus, options.flags)


if __name__ == "__main__":
    command.run("tools/plan-benchmark", main)
