"""One workload as a real API server encodes it, to be copied under other names."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from testbed import hpa, nodes, objects
from testbed.api import Json, collection_path, object_path
from testbed.bench.fleet import REPLICAS, WORKLOADS_FOR_AN_HPA, WORKLOADS_ON_A_NODE, Workload
from testbed.control_plane import ControlPlane
from testbed.protobuf import MAGIC, PROTOBUF, envelope

_SPECIMEN = Workload(index=9_999_999, team=9_999_998)


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    # The specimen's objects of this kind; none in protobuf for custom resources.
    as_json: Sequence[bytes] = ()
    as_protobuf: Sequence[bytes] = ()
    # One in this many workloads has them. 0: one in each namespace.
    stride: int = 1

    @property
    def custom(self) -> bool:
        return self.api_version == objects.VPA_API

    def wrap(self, raw: bytes, suffix: str = "") -> bytes:
        return envelope(self.api_version, self.name + suffix, raw)


def compact(obj: Json) -> bytes:
    return json.dumps(obj, separators=(",", ":")).encode()


def rename(encoded: bytes, workload: Workload) -> bytes:
    renamed = encoded.replace(_SPECIMEN.name.encode(), workload.name.encode())
    renamed = renamed.replace(_SPECIMEN.node.encode(), workload.node.encode())
    return renamed.replace(_SPECIMEN.namespace.encode(), workload.namespace.encode())


def collect(plane: ControlPlane, *, awkward: bool = False) -> dict[str, Kind]:
    """Returns every kind that Snug lists, by resource name, and stops the plane's servers."""
    plane.api.create(objects.new("v1", "Namespace", None, _SPECIMEN.namespace))
    _SPECIMEN.create(plane.api, managed=True, awkward=awkward)
    nodes.add_node(plane.api, _SPECIMEN.node, "64", "256Gi", {nodes.POOL_LABEL: "workers"})
    target = objects.new("apps/v1", "Deployment", _SPECIMEN.namespace, _SPECIMEN.name)
    plane.api.create(hpa.autoscaler(target, 2, 10, hpa.utilization(60)))
    quota = {"hard": {"requests.cpu": "100k", "requests.memory": "1Pi"}}
    plane.api.create(
        objects.new("v1", "ResourceQuota", _SPECIMEN.namespace, _SPECIMEN.name, spec=quota)
    )
    strides = {
        "Node": WORKLOADS_ON_A_NODE,
        "HorizontalPodAutoscaler": WORKLOADS_FOR_AN_HPA,
        "ResourceQuota": 0,
    }
    token = plane.account().token
    groups = {
        "v1": (
            "Pod",
            "Event",
            "ReplicationController",
            "Node",
            "LimitRange",
            "ResourceQuota",
            "ConfigMap",
            "Namespace",
            "PersistentVolume",
            "PersistentVolumeClaim",
        ),
        "autoscaling/v2": ("HorizontalPodAutoscaler",),
        "policy/v1": ("PodDisruptionBudget",),
        "storage.k8s.io/v1": ("CSINode",),
        "apps/v1": ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"),
        "batch/v1": ("Job", "CronJob"),
        objects.VPA_API: (objects.VPA, objects.CHECKPOINT),
    }
    kinds = {}
    for api_version, names in groups.items():
        for name in names:
            listed = plane.api.items(api_version, name)
            ours = (_SPECIMEN.name, _SPECIMEN.node)
            items = [item for item in listed if objects.name_of(item).startswith(ours)]
            builtin = items if api_version != objects.VPA_API else []
            kinds[collection_path(api_version, name).rpartition("/")[2]] = Kind(
                api_version,
                name,
                [compact(item) for item in items],
                [_get_protobuf(plane, token, item) for item in builtin],
                strides.get(name, 1),
            )
    assert len(kinds["pods"].as_protobuf) == REPLICAS
    plane.api_server.kill()
    plane.etcd.kill()
    return kinds


def _get_protobuf(plane: ControlPlane, token: str, obj: Json) -> bytes:
    connection = plane.api.connect()
    headers = {"Authorization": f"Bearer {token}", "Accept": PROTOBUF}
    connection.request("GET", object_path(obj), headers=headers)
    _, rest = _split_field(connection.getresponse().read().removeprefix(MAGIC))
    return _split_field(rest)[0]


def _split_field(data: bytes) -> tuple[bytes, bytes]:
    """The contents of the length-delimited field that starts `data`, and what follows it."""
    end = next(n for n in range(1, len(data)) if data[n] < 0x80) + 1
    size = sum((byte & 0x7F) << 7 * n for n, byte in enumerate(data[1:end]))
    return data[end : end + size], data[end + size :]
