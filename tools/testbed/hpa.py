"""HorizontalPodAutoscalers, and the real controller for them."""

import contextlib
import time
from collections.abc import Iterator

from testbed import objects
from testbed.api import Api, Json
from testbed.control_plane import ControlPlane
from testbed.process import Process
from testbed.units import HOUR, timestamp


def utilization(percent: int, resource: str = "cpu", container: str = "") -> Json:
    """A metric of usage over requests: of one container, or else of the whole pod."""
    source = {"name": resource, "target": {"type": "Utilization", "averageUtilization": percent}}
    if container:
        return {"type": "ContainerResource", "containerResource": source | {"container": container}}
    return {"type": "Resource", "resource": source}


def average_value(amount: str, resource: str = "cpu") -> Json:
    target = {"type": "AverageValue", "averageValue": amount}
    return {"type": "Resource", "resource": {"name": resource, "target": target}}


def external(name: str) -> Json:
    target = {"type": "AverageValue", "averageValue": "100"}
    return {"type": "External", "external": {"metric": {"name": name}, "target": target}}


def autoscaler(target: Json, least: int, most: int, *metrics: Json, name: str = "") -> Json:
    """Named as its target, unless it has a `name`."""
    spec = {
        "scaleTargetRef": objects.reference(target),
        "minReplicas": least,
        "maxReplicas": most,
        "metrics": list(metrics),
    }
    namespace, name = target["metadata"]["namespace"], name or objects.name_of(target)
    return objects.new("autoscaling/v2", "HorizontalPodAutoscaler", namespace, name, spec=spec)


def status(replicas: int, percent: int) -> Json:
    """Of an HPA on the pods' CPU."""
    current = {"averageUtilization": percent, "averageValue": "1"}
    metric = {"type": "Resource", "resource": {"name": "cpu", "current": current}}
    return {"currentReplicas": replicas, "desiredReplicas": replicas, "currentMetrics": [metric]}


def set_ready(api: Api, pod: Json, since: float) -> None:
    """The controller counts only the CPU of pods that are ready, and not of new ones."""
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": timestamp(since)}
    api.patch_status(pod, {"startTime": timestamp(time.time() - HOUR), "conditions": [ready]})


@contextlib.contextmanager
def controller(plane: ControlPlane) -> Iterator[Process]:
    """kube-controller-manager with no other controller, so it sets replicas but makes no pods."""
    process = plane.spawn(
        "kube-controller-manager",
        f"--kubeconfig={plane.admin_kubeconfig}",
        "--leader-elect=false",
        "--secure-port=0",
        "--controllers=horizontal-pod-autoscaler-controller",
        "--horizontal-pod-autoscaler-sync-period=200ms",
        "--horizontal-pod-autoscaler-downscale-stabilization=500ms",
        "--kube-api-qps=500",
    )
    try:
        yield process
    finally:
        process.kill()
