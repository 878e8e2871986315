"""Runs one recommender against a fleet, and reports what it cost."""

import math
import random
import shlex
import sys
import time
from pathlib import Path

from testbed.api import Json
from testbed.bench.fleet import REPLICAS, Fleet
from testbed.bench.server import Server
from testbed.control_plane import ControlPlane
from testbed.recommender import Recommender

_PATIENCE_SECONDS = 3600


def measure(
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
        print(f"Measuring process {run.pid}...", file=sys.stderr)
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
        if pause := run.metric("snug_event_loop_longest_pause_seconds", since="start"):
            figures["longest_pause_s"] = pause
    if server_cpu is not None and (server_cpu_now := server.cpu_seconds()) is not None:
        figures["server_cpu_s_per_loop"] = (server_cpu_now - server_cpu) / loops
    size = {"command": shlex.join(argv), "vpas": fleet.vpas, "containers": fleet.containers}
    return size | {name: round(value, 4) for name, value in figures.items()}
