"""Usage samples, and their two encodings as a PodMetricsList."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from testbed.api import Json
from testbed.protobuf import envelope, message, string, varint
from testbed.units import MINUTE, timestamp

API_VERSION = "metrics.k8s.io/v1beta1"
_KIND = "PodMetricsList"
_WINDOW_SECONDS = 30


class Usage(NamedTuple):
    cores: float
    memory: int  # bytes

    def quantities(self) -> dict[str, str]:
        return {"cpu": f"{round(self.cores * 1e9)}n", "memory": str(self.memory)}


class Sample(NamedTuple):
    namespace: str
    pod: str
    time: int  # Unix seconds
    containers: Mapping[str, Usage]
    labels: Mapping[str, str] = {}  # the pod's; metrics-server repeats them


def sample(pod: Json, time: int, usage: Usage | Mapping[str, Usage]) -> Sample:
    """A single `usage` stands for each of the pod's containers."""
    if isinstance(usage, Usage):
        usage = {container["name"]: usage for container in pod["spec"]["containers"]}
    return Sample(pod["metadata"]["namespace"], pod["metadata"]["name"], time, usage)


def steady(
    pods: list[Json], start: int, end: int, *, cores: float, memory: int, step: int = MINUTE
) -> list[Sample]:
    """The same usage in every container, from `start` up to but not including `end`."""
    usage = Usage(cores, memory)
    return [sample(pod, time, usage) for time in range(start, end, step) for pod in pods]


def to_json(samples: Iterable[Sample]) -> bytes:
    items = [
        {
            "metadata": {"namespace": s.namespace, "name": s.pod, "labels": s.labels},
            "timestamp": timestamp(s.time),
            "window": f"{_WINDOW_SECONDS}s",
            "containers": [{"name": n, "usage": u.quantities()} for n, u in s.containers.items()],
        }
        for s in samples
    ]
    listed = {"apiVersion": API_VERSION, "kind": _KIND, "metadata": {}, "items": items}
    return json.dumps(listed).encode()


def _first_integer(number: int) -> bytes:
    return b"\x08" + varint(number)


_WINDOW = message(3, _first_integer(_WINDOW_SECONDS * 10**9))


def _label(label: tuple[str, str]) -> bytes:
    return message(11, string(1, label[0]), string(2, label[1]))


def _container(name: str, usage: Usage) -> bytes:
    amounts = [
        message(2, string(1, resource), message(2, message(1, amount.encode())))
        for resource, amount in usage.quantities().items()
    ]
    return message(4, string(1, name), *amounts)


def to_protobuf(samples: Iterable[Sample]) -> bytes:
    """Field numbers are those of generated.proto in k8s.io/metrics and k8s.io/apimachinery."""
    items = [
        message(
            2,
            message(1, string(1, s.pod), string(3, s.namespace), *map(_label, s.labels.items())),
            message(2, _first_integer(s.time)),
            _WINDOW,
            *(_container(name, usage) for name, usage in s.containers.items()),
        )
        for s in samples
    ]
    return envelope(API_VERSION, _KIND, b"".join([message(1), *items]))
