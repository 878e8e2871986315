"""Builders of Kubernetes objects. They only build: Api.create sends."""

from collections.abc import Sequence
from typing import Literal, get_args

from testbed.api import Json
from testbed.units import timestamp

VPA_API = "autoscaling.k8s.io/v1"
VPA = "VerticalPodAutoscaler"
CHECKPOINT = "VerticalPodAutoscalerCheckpoint"
# The built-in kinds that a VPA can target.
CONTROLLER_KINDS = (
    "Deployment",
    "ReplicaSet",
    "StatefulSet",
    "DaemonSet",
    "ReplicationController",
    "Job",
    "CronJob",
)

Labels = dict[str, str]
# What a container is doing when the kubelet reports that it was killed.
Aftermath = Literal["running", "terminated", "waiting"]
AFTERMATHS: tuple[Aftermath, ...] = get_args(Aftermath)


def new(api_version: str, kind: str, namespace: str | None, name: str, **fields: object) -> Json:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def name_of(obj: Json) -> str:
    name: str = obj["metadata"]["name"]
    return name


def reference(obj: Json) -> Json:
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "name": name_of(obj)}


def owned_by(owner: Json | None, obj: Json) -> Json:
    """`obj`, controlled by an `owner` that exists already."""
    if owner:
        link = reference(owner) | {"uid": owner["metadata"]["uid"], "controller": True}
        obj["metadata"]["ownerReferences"] = [link]
    return obj


def container(
    name: str = "app", *, cpu: str = "100m", memory: str = "128Mi", limit: str = ""
) -> Json:
    """`cpu` and `memory` are its requests; `limit` is for memory. Empty ones are left out."""
    resources = {"requests": {k: v for k, v in (("cpu", cpu), ("memory", memory)) if v}}
    if limit:
        resources["limits"] = {"memory": limit}
    return {"name": name, "image": "example.invalid/app", "resources": resources}


def controller(
    kind: str, namespace: str, name: str, labels: Labels, containers: Sequence[Json] = ()
) -> Json:
    """Any of CONTROLLER_KINDS, selecting `labels`."""
    pod_spec: Json = {"containers": list(containers) or [container()]}
    template = {"metadata": {"labels": labels}, "spec": pod_spec}
    selecting = {"selector": {"matchLabels": labels}, "template": template}
    spec: Json
    match kind:
        case "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet":
            api_version, spec = "apps/v1", selecting
        case "ReplicationController":
            api_version, spec = "v1", {"selector": labels, "template": template}
        case "Job":
            api_version, spec = "batch/v1", {**selecting, "manualSelector": True}
        case "CronJob":
            job = {"spec": {"template": template}}
            api_version, spec = "batch/v1", {"schedule": "@hourly", "jobTemplate": job}
        case _:
            raise ValueError(f"{kind} is not a built-in controller")
    if api_version == "batch/v1":
        pod_spec["restartPolicy"] = "OnFailure"
    return new(api_version, kind, namespace, name, spec=spec)


def running_status(name: str) -> Json:
    """A container status with no restarts."""
    return {
        "name": name,
        "image": "example.invalid/app",
        "imageID": "",
        "ready": True,
        "restartCount": 0,
        "state": {"running": {}},
    }


def killed_status(
    name: str, at: float, restarts: int, then: Aftermath = "running", reason: str = "OOMKilled"
) -> Json:
    """The status of a container that was killed at Unix time `at`."""
    death = {"terminated": {"reason": reason, "exitCode": 137, "finishedAt": timestamp(at)}}
    states: dict[Aftermath, Json] = {
        "running": {"state": {"running": {"startedAt": timestamp(at)}}, "lastState": death},
        "waiting": {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": death},
        "terminated": {"state": death},
    }
    progress = {"restartCount": restarts, "ready": then == "running"}
    return running_status(name) | progress | states[then]


def pod(
    namespace: str, name: str, labels: Labels, containers: Sequence[Json], phase: str = "Running"
) -> Json:
    status = {"phase": phase, "containerStatuses": [running_status(c["name"]) for c in containers]}
    result = new("v1", "Pod", namespace, name, spec={"containers": list(containers)}, status=status)
    result["metadata"]["labels"] = labels
    return result


def vpa(namespace: str, name: str, target: Json, **spec: object) -> Json:
    return new(VPA_API, VPA, namespace, name, spec={"targetRef": reference(target), **spec})


def checkpoint(namespace: str, vpa_name: str, container_name: str, status: Json) -> Json:
    """Named as upstream names it."""
    spec = {"vpaObjectName": vpa_name, "containerName": container_name}
    name = f"{vpa_name}-{container_name}"
    return new(VPA_API, CHECKPOINT, namespace, name, spec=spec, status=status)


def eviction(victim: Json, container_name: str, usage: str, resource: str = "memory") -> Json:
    """The Event with which a kubelet reports evicting the pod `victim`."""
    namespace = victim["metadata"]["namespace"]
    event = new("v1", "Event", namespace, f"{name_of(victim)}.{resource}", reason="Evicted")
    event["involvedObject"] = reference(victim) | {"namespace": namespace}
    event["metadata"]["annotations"] = {
        "offending_containers": container_name,
        "offending_containers_usage": usage,
        "starved_resource": resource,
    }
    return event


def custom_resource_definition(group: str, kind: str, *, scalable: bool) -> Json:
    """A schemaless v1 kind. If `scalable`, its selector is the string `status.selector`."""
    subresources: Json = {"status": {}}
    if scalable:
        subresources["scale"] = {
            "specReplicasPath": ".spec.replicas",
            "statusReplicasPath": ".status.replicas",
            "labelSelectorPath": ".status.selector",
        }
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    plural = f"{kind.lower()}s"
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [version | {"subresources": subresources}],
    }
    api_version = "apiextensions.k8s.io/v1"
    return new(api_version, "CustomResourceDefinition", None, f"{plural}.{group}", spec=spec)
