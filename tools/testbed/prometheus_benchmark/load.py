"""The time and memory that loading history takes, for generated usage."""

import itertools
import math
import random
import re
import time
from array import array

from testbed import command, objects
from testbed.control_plane import ControlPlane
from testbed.metrics_server import MetricsServer
from testbed.namespace import Namespace
from testbed.prometheus import Prometheus
from testbed.recommender import Recommender, snug_binary
from testbed.time_series import usage
from testbed.units import DAY, GI, MINUTE

CONTAINERS = ("app", "proxy")
REPLICAS = 2
WORKLOADS_PER_NAMESPACE = 25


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
                f"recommender:    {time.monotonic() - started:.1f} s, {snug.peak_mib():.0f} MiB,"
                f" history for {seeded} of {workloads} VPAs"
            )

        started = time.monotonic()
        process = plane.spawn(snug_binary(), "recommend", "-q", *source)
        peak = 0.0
        while process.running():
            peak = max(peak, process.peak_mib())
            time.sleep(0.05)
        if process.wait():
            raise command.CommandError(process.log())
        print(f"snug recommend: {time.monotonic() - started:.1f} s, {peak:.0f} MiB")
