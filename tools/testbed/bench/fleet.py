"""The benchmark's workloads: their objects, their stored history and their usage."""

import functools
import json
import random
import time
from collections.abc import Iterator
from dataclasses import dataclass

from testbed import objects, pod_metrics
from testbed.api import Api, Json
from testbed.arithmetic import bucket_position
from testbed.http_server import Exchange
from testbed.pod_metrics import Sample, Usage
from testbed.protobuf import PROTOBUF, varint
from testbed.units import DAY, MINUTE, timestamp

REPLICAS = 3
CONTAINERS = ("server", "sidecar")
# Far enough back that a minute per loop stays in the past.
_START = int(time.time()) - DAY // 2
_ROUNDS = 5
WORKLOADS_ON_A_NODE = 10
WORKLOADS_FOR_AN_HPA = 3


@dataclass(frozen=True)
class Workload:
    """A Deployment. Names have one width, so that one's objects can be copied for another."""

    index: int
    team: int

    @property
    def name(self) -> str:
        return f"service-{self.index:07}"

    @property
    def namespace(self) -> str:
        return f"team-{self.team:07}"

    @property
    def node(self) -> str:
        return f"node-{self.index // WORKLOADS_ON_A_NODE:07}"

    @property
    def labels(self) -> dict[str, str]:
        return {
            "app.kubernetes.io/name": self.name,
            "app.kubernetes.io/part-of": "storefront",
            "pod-template-hash": "7c9f8b6d54",
        }

    def pod_name(self, replica: int) -> str:
        return f"{self.name}-7c9f8b6d54-pod-{replica}"

    def levels(self) -> dict[str, Usage]:
        rng = random.Random(self.index)
        server = Usage(rng.uniform(0.1, 2), int(rng.uniform(3e8, 4e9)))
        sidecar = Usage(rng.uniform(0.02, 0.2), int(rng.uniform(1e8, 3e8)))
        return dict(zip(CONTAINERS, (server, sidecar), strict=True))

    def create(self, api: Api, *, managed: bool, awkward: bool = False) -> None:
        """With a VPA and its checkpoints if `managed`. An `awkward` selector has no plain label."""
        key = "app.kubernetes.io/name"
        deployment = self._controller("Deployment", self.name, {key: self.name})
        if awkward:
            deployment["spec"]["selector"] = {
                "matchExpressions": [
                    {"key": key, "operator": "In", "values": [self.name, f"{self.name}-canary"]},
                    {"key": "track", "operator": "NotIn", "values": ["debug"]},
                ]
            }
        deployment = api.create(deployment)
        revision = self._controller("ReplicaSet", f"{self.name}-7c9f8b6d54", self.labels)
        owner = api.create(objects.owned_by(deployment, revision))
        for replica in range(REPLICAS):
            api.create(objects.owned_by(owner, self.pod(replica)))
        for obj in (self.vpa(), *self.checkpoints()) if managed else ():
            api.create(obj)

    def pod(self, replica: int) -> Json:
        pod = objects.pod(self.namespace, self.pod_name(replica), self.labels, _containers())
        pod["spec"]["nodeName"] = self.node
        return pod

    def vpa(self) -> Json:
        target = objects.new("apps/v1", "Deployment", self.namespace, self.name)
        return objects.vpa(self.namespace, self.name, target)

    def checkpoints(self) -> list[Json]:
        """Eight days of the usage that the samples go on with."""
        return [
            objects.checkpoint(
                self.namespace,
                self.name,
                name,
                {
                    "version": "v3",
                    "lastUpdateTime": timestamp(_START),
                    "firstSampleStart": timestamp(_START - 8 * DAY),
                    "lastSampleStart": timestamp(_START),
                    "totalSamplesCount": 8 * DAY // MINUTE * REPLICAS,
                    "cpuHistogram": _histogram("cpu", level.cores, spread=8, total=620),
                    "memoryHistogram": _histogram("memory", level.memory, spread=2, total=6),
                },
            )
            for name, level in self.levels().items()
        ]

    def _controller(self, kind: str, name: str, labels: dict[str, str]) -> Json:
        return objects.controller(kind, self.namespace, name, labels, _containers())


def _containers() -> list[Json]:
    """As wordy as real ones, since a recommender has to read past all of it."""
    probe = {"httpGet": {"path": "/ready", "port": 8080}}
    extras = {
        "args": ["--listen=:8080", "--log-level=info"],
        "env": [{"name": f"BACKEND_{n}", "value": f"backend-{n}.invalid:8443"} for n in range(10)],
        "ports": [{"containerPort": 8080}],
        "livenessProbe": probe,
        "readinessProbe": probe,
    }
    return [objects.container(name, memory="512Mi", limit="1Gi") | extras for name in CONTAINERS]


def _histogram(resource: str, amount: float, spread: int, total: float) -> Json:
    middle = int(bucket_position(resource, amount))
    buckets = range(max(middle - spread, 0), middle + spread + 1)
    return {
        "referenceTimestamp": timestamp(_START // DAY * DAY),
        "totalWeight": total,
        "bucketWeights": {str(n): 10000 // (1 + abs(n - middle)) for n in buckets},
    }


class Fleet:
    """The first `vpas` workloads have a VPA."""

    def __init__(self, vpas: int, unmanaged_per_vpa: int, namespaces: int) -> None:
        self.vpas = vpas
        self.workloads = [
            Workload(n, n % vpas * namespaces // vpas)
            for n in range(vpas * (1 + unmanaged_per_vpa))
        ]
        self.managed = self.workloads[:vpas]
        self.one_of_each_namespace = list({own.team: own for own in self.managed}.values())
        self.containers = len(self.workloads) * REPLICAS * len(CONTAINERS)
        self.polls = 0
        self._encoded = functools.cache(self._encode)
        self._signals = functools.cache(self._encode_signals)
        for turn in range(_ROUNDS):
            self._encoded(turn, True)

    def serve_metrics(self, exchange: Exchange) -> None:
        """Each reply is a minute later than the last. A few sets of values take turns."""
        protobuf = exchange.prefers(PROTOBUF)
        self.polls += 1
        reply = self._encoded(self.polls % _ROUNDS, protobuf)
        now = _START + self.polls * MINUTE
        if protobuf:
            exchange.reply(200, reply.replace(varint(_START), varint(now)), PROTOBUF)
        else:
            exchange.reply(200, reply.replace(timestamp(_START).encode(), timestamp(now).encode()))

    def serve_signals(self, exchange: Exchange, query: str) -> None:
        """Stands in for Prometheus under --live-signals: 1% throttled, and a tenth page cache."""
        exchange.reply(200, self._signals("throttled" in query))

    def _encode_signals(self, throttling: bool) -> bytes:
        result = [
            {
                "metric": {"namespace": own.namespace, "pod": own.pod_name(n), "container": name},
                "value": [_START, str(0.01 if throttling else int(0.9 * level.memory))],
            }
            for own in self.managed
            for name, level in own.levels().items()
            for n in range(REPLICAS)
        ]
        data = {"resultType": "vector", "result": result}
        return json.dumps({"status": "success", "data": data}, separators=(",", ":")).encode()

    def _encode(self, turn: int, protobuf: bool) -> bytes:
        return (pod_metrics.to_protobuf if protobuf else pod_metrics.to_json)(self._samples(turn))

    def _samples(self, turn: int) -> Iterator[Sample]:
        noise = random.Random(turn).uniform
        for workload in self.workloads:
            levels, labels = workload.levels(), workload.labels
            for replica in range(REPLICAS):
                usage = {
                    name: Usage(cores * noise(0.7, 1.3), int(memory * noise(0.95, 1.02)))
                    for name, (cores, memory) in levels.items()
                }
                yield Sample(workload.namespace, workload.pod_name(replica), _START, usage, labels)
