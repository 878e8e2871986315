"""Measures the memory, CPU and API writes of recommender binaries, one after another.

Each VPA has 3 pods of 2 containers and 8 days of checkpointed history. Each loop brings a minute's
samples, and 1% of the pods are replaced. Figures per loop are means over --loops loops, starting
once every VPA has a status. Prints one JSON line for each binary.

The load generator also has nodes, quotas, an HPA on a third of the workloads, and a stand-in for
the Prometheus of --live-signals.
"""

import argparse
import json
import math
import shlex
import sys
from pathlib import Path

from testbed import command
from testbed.bench import growth, specimen
from testbed.bench.fleet import REPLICAS, Fleet
from testbed.bench.generator import Generator
from testbed.bench.measure import measure
from testbed.bench.real_server import RealServer
from testbed.bench.server import Server
from testbed.control_plane import ControlPlane
from testbed.recommender import snug_binary

_MOST_PODS_ON_A_REAL_SERVER = 15_000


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
    add(
        "--growth",
        action="store_true",
        help="compare each command and feature at 1 and 10 times --vpas",
    )
    args = parser.parse_args()
    if min(args.vpas, args.loops, args.interval, args.namespaces or 1) <= 0 or args.unmanaged < 0:
        parser.error("--vpas, --loops, --interval and --namespaces must be above 0")
    args.commands = [shlex.split(line) or [""] for line in args.commands] or [[str(snug_binary())]]
    for binary, *_ in args.commands:
        if not Path(binary).is_file():
            parser.error(f"there is no file {binary!r}; tools/build makes out/snug")
    return args


def main() -> None:
    args = _parse_arguments()
    if args.growth:
        return growth.compare(args.commands[0][0], args.vpas)
    pods = args.vpas * (1 + args.unmanaged) * REPLICAS
    real = args.server == "real" if args.server else pods <= _MOST_PODS_ON_A_REAL_SERVER
    where = "a real API server" if real else "the load generator"
    print(f"Setting up {args.vpas} VPAs and {pods} pods on {where}...", file=sys.stderr)
    fleet = Fleet(args.vpas, args.unmanaged, args.namespaces or math.ceil(args.vpas / 20))
    with ControlPlane(audited=real) as plane:
        server: Server = (
            RealServer(plane, fleet) if real else Generator(plane, fleet, specimen.collect(plane))
        )
        for turn, argv in enumerate(args.commands):
            if turn > 0:
                server.reset()
            if isinstance(server, Generator) and "--live-signals" in argv:
                argv.append(f"--prometheus-address={server.prometheus_url}")
            print(f"Running {shlex.join(argv)}...", file=sys.stderr)
            print(json.dumps(measure(plane, server, fleet, argv, args.interval, args.loops)))


if __name__ == "__main__":
    command.run("tools/bench", main)
