"""Measures the memory, CPU and API writes of recommender binaries, one after another.

Each VPA has 3 pods of 2 containers and 8 days of checkpointed history. Each loop brings a minute's
samples, and 1% of the pods are replaced. Figures per loop are means over --loops loops, starting
once every VPA has a status. Prints one JSON line for each binary.
"""

import argparse
import json
import math
import random
import shlex
import sys
import time
from pathlib import Path

from testbed import command
from testbed.api import Json
from testbed.bench.fleet import REPLICAS, Fleet
from testbed.bench.generator import Generator
from testbed.bench.real_server import RealServer
from testbed.bench.server import Server
from testbed.control_plane import ControlPlane
from testbed.recommender import Recommender, snug_binary

_MOST_PODS_ON_A_REAL_SERVER = 15_000
_PATIENCE_SECONDS = 3600


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    add = parser.add_argument
    add("commands", nargs="*", metavar="'BINARY [flags]'", help="default: out/snug")
    add("--vpas", type=int, default=1000, help="default: %(default)s")
    add("--namespaces", type=int, help="default: one for every 20 VPAs")
    add("--unmanaged", type=int, default=0, metavar="N", help="workloads with no VPA, for each VPA")
    add("--interval", type=float, default=15, metavar="SECONDS", help="default: %(default)s")
    add("--loops", type=int, default=15, help="default: %(default)s, one round of checkpoints")
    add("--server", choices=("real", "generator"), help="default: real, up to 15,000 pods")
    args = parser.parse_args()
    if min(args.vpas, args.loops, args.interval, args.namespaces or 1) <= 0 or args.unmanaged < 0:
        parser.error("--vpas, --loops, --interval and --namespaces must be above 0")
    args.commands = [shlex.split(line) or [""] for line in args.commands] or [[str(snug_binary())]]
    for binary, *_ in args.commands:
        if not Path(binary).is_file():
            parser.error(f"there is no file {binary!r}; tools/build makes out/snug")
    return args


def _measure(
    plane: ControlPlane,
    server: Server,
    fleet: Fleet,
    argv: list[str],
    interval: float,
    loops: int,
) -> Json:
    fleet.polls = 0
    started = time.monotonic()
    flags = (f"--recommender-interval={interval}s", "--kube-api-qps=5000", "--kube-api-burst=5000")
    binary = Path(argv[0]).absolute()
    with Recommender(plane, *flags, *argv[1:], kubeconfig=server.kubeconfig, binary=binary) as run:

        def await_poll(after: int) -> None:
            run.wait_for("a metrics request", lambda: fleet.polls > after, _PATIENCE_SECONDS)

        run.wait_for("every status", lambda: server.published() == fleet.vpas, _PATIENCE_SECONDS)
        ready_after = time.monotonic() - started
        await_poll(fleet.polls)
        first_poll, since, writes = fleet.polls, time.monotonic(), server.writes()
        own_cpu, server_cpu = run.cpu_seconds(), server.cpu_seconds()
        rng = random.Random(0)
        while (polls := fleet.polls) < first_poll + loops:
            for workload in rng.sample(
                fleet.workloads, math.ceil(len(fleet.workloads) * REPLICAS / 100)
            ):
                server.replace_pod(workload)
            await_poll(polls)
        loops = fleet.polls - first_poll
        writes = server.writes() - writes
        figures = {
            "peak_mib": run.peak_mib(),
            "cpu_s_per_loop": (run.cpu_seconds() - own_cpu) / loops,
            "writes_per_loop": writes.total() / loops,
            "status_writes_per_loop": writes["status"] / loops,
            "wall_s_per_loop": (time.monotonic() - since) / loops,
            "startup_cpu_s": own_cpu,
            "all_statuses_after_s": ready_after,
        }
    if server_cpu is not None and (server_cpu_now := server.cpu_seconds()) is not None:
        figures["server_cpu_s_per_loop"] = (server_cpu_now - server_cpu) / loops
    size = {"command": shlex.join(argv), "vpas": fleet.vpas, "containers": fleet.containers}
    return size | {name: round(value, 4) for name, value in figures.items()}


def main() -> None:
    args = _parse_arguments()
    pods = args.vpas * (1 + args.unmanaged) * REPLICAS
    real = args.server == "real" if args.server else pods <= _MOST_PODS_ON_A_REAL_SERVER
    where = "a real API server" if real else "the load generator"
    print(f"Setting up {args.vpas} VPAs and {pods} pods on {where}...", file=sys.stderr)
    fleet = Fleet(args.vpas, args.unmanaged, args.namespaces or math.ceil(args.vpas / 20))
    with ControlPlane(audited=real) as plane:
        server: Server = RealServer(plane, fleet) if real else Generator(plane, fleet)
        for turn, argv in enumerate(args.commands):
            if turn > 0:
                server.reset()
            print(f"Running {shlex.join(argv)}...", file=sys.stderr)
            print(json.dumps(_measure(plane, server, fleet, argv, args.interval, args.loops)))


if __name__ == "__main__":
    command.run("tools/bench", main)
