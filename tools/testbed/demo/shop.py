"""The built-in recording: four made-up days of a web shop whose requests were guessed."""

import math
import random
from collections.abc import Callable
from typing import NamedTuple

from testbed.demo.recording import RecordedPod, Recording, Requests, Row, WorkloadId
from testbed.units import DAY, GI, HOUR, MI, MINUTE

_LENGTH = 4 * DAY


def _daily_wave(second: int) -> float:
    return 0.65 - 0.35 * math.cos(math.tau * second / DAY)


def _growing(second: int) -> float:
    return 0.3 + 0.7 * second / _LENGTH


def _nightly(second: int) -> float:
    return 1 if 2 * HOUR <= second % DAY < 6 * HOUR else 0.05


class _Container(NamedTuple):
    name: str
    requests: Requests
    cores: float  # at full load
    memory: int


class _Service(NamedTuple):
    name: str
    replicas: int
    load: Callable[[int], float]  # from 0 to 1, by seconds since the start
    containers: list[_Container]


_SERVICES = [
    _Service(
        "storefront",
        3,
        _daily_wave,
        [
            _Container("app", Requests("2", "4Gi"), 0.6, 900 * MI),
            _Container("proxy", Requests("500m", "512Mi"), 0.05, 60 * MI),
        ],
    ),
    _Service("checkout", 2, _daily_wave, [_Container("app", Requests("1", "2Gi"), 0.2, 400 * MI)]),
    _Service("search", 2, _growing, [_Container("app", Requests("500m", "2Gi"), 1.2, 3 * GI)]),
    _Service("reports", 1, _nightly, [_Container("app", Requests("4", "8Gi"), 1.5, 2 * GI)]),
    _Service("thumbnails", 1, _daily_wave, [_Container("app", Requests("1", "1Gi"), 0.3, GI // 2)]),
]


def shop_recording(end: int) -> Recording:
    noise = random.Random(1)
    recording = Recording({}, [])
    for service in _SERVICES:
        workload = WorkloadId("shop", service.name)
        recording.workloads[workload] = {c.name: c.requests for c in service.containers}
        for _ in range(service.replicas):
            pod = RecordedPod(workload, {c.name for c in service.containers})
            for second in range(0, _LENGTH + 1, MINUTE):
                load = service.load(second)
                for c in service.containers:
                    cores = c.cores * load * noise.uniform(0.8, 1.2)
                    memory = int(c.memory * (0.5 + 0.5 * load) * noise.uniform(0.95, 1))
                    recording.rows.append(Row(end - _LENGTH + second, pod, c.name, cores, memory))
        if service.name == "thumbnails":
            recording.oom_kills.append((pod, "app"))
    recording.rows.sort(key=lambda row: row.time)
    return recording
