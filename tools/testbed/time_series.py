"""Series as cAdvisor and kube-state-metrics export them, and their remote-write encoding."""

import functools
import itertools
from array import array
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from testbed.protobuf import message, string, varint

CPU_METRIC = "container_cpu_usage_seconds_total"
MEMORY_METRIC = "container_memory_working_set_bytes"

Times = range | tuple[float, ...]  # Unix seconds, rising


class TimeSeries(NamedTuple):
    metric: str
    labels: Mapping[str, str]
    times: Times
    values: Sequence[float]


def usage(
    labels: Mapping[str, str], times: Times, cores: Sequence[float], memory: Sequence[float]
) -> list[TimeSeries]:
    """One container as cAdvisor shows it. `cores[i]` is its use up to `times[i]`."""
    spent = (c * (t - before) for c, t, before in zip(cores[1:], times[1:], times, strict=False))
    counter = array("d", itertools.accumulate(spent, initial=0.0))
    return [
        TimeSeries(CPU_METRIC, labels, times, counter),
        TimeSeries(MEMORY_METRIC, labels, times, memory),
    ]


def info(metric: str, times: Times, value: float = 1, **labels: str) -> TimeSeries:
    """A series that never changes, like most of kube-state-metrics'."""
    return TimeSeries(metric, labels, times, [value] * len(times))


@functools.lru_cache(maxsize=16)
def _blank_samples(times: Times) -> bytes:
    """Sample messages with room for their values. From 1971 to 2109 they are of one length."""
    return b"".join(message(2, b"\x09", bytes(8), b"\x10", varint(round(t * 1000))) for t in times)


def _encode(series: TimeSeries) -> bytes:
    samples = bytearray(_blank_samples(series.times))
    values = array("d", series.values).tobytes()
    for byte in range(8):
        samples[3 + byte :: len(samples) // len(series.times)] = values[byte::8]
    labels = sorted({**series.labels, "__name__": series.metric}.items())
    pairs = (message(1, string(1, name), string(2, value)) for name, value in labels if value)
    return message(1, *pairs, bytes(samples))


def write_request(batch: Iterable[TimeSeries]) -> bytes:
    data = b"".join(map(_encode, batch))
    # A Snappy block of one literal.
    return varint(len(data)) + b"\xfc" + (len(data) - 1).to_bytes(4, "little") + data
