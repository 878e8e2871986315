"""A stand-in for metrics-server, which clients reach through the aggregation layer."""

import json
import re
import threading
from collections.abc import Callable, Iterable

from testbed import objects, pod_metrics
from testbed.control_plane import ControlPlane
from testbed.http_server import Exchange, HttpServer
from testbed.pod_metrics import API_VERSION, Sample
from testbed.process import LOOPBACK
from testbed.waiting import wait_for

_ROOT = f"/apis/{API_VERSION}"
_PROTOBUF = "application/vnd.kubernetes.protobuf"
_DISCOVERY = {
    "apiVersion": "v1",
    "kind": "APIResourceList",
    "groupVersion": API_VERSION,
    "resources": [
        {"name": "pods", "kind": "PodMetrics", "namespaced": True, "verbs": ["get", "list"]}
    ],
}


def serve_api(plane: ControlPlane, api_version: str, answer: Callable[[Exchange], None]) -> None:
    """Puts `answer` behind the aggregation layer, until the control plane stops."""
    server = HttpServer(answer, plane.serving_pair)
    plane.cleanup.callback(server.close)

    name = api_version.partition(".")[0]
    address = {"type": "ExternalName", "externalName": LOOPBACK}
    plane.api.create(objects.new("v1", "Service", "kube-system", name, spec=address))
    group, version = api_version.split("/")
    spec = {
        "group": group,
        "version": version,
        "service": {"namespace": "kube-system", "name": name, "port": server.server_port},
        "insecureSkipTLSVerify": True,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
    }
    registry = "apiregistration.k8s.io/v1"
    plane.api.create(objects.new(registry, "APIService", None, f"{version}.{group}", spec=spec))
    plane.wait_until_served(f"/apis/{api_version}")


class MetricsServer:
    """Serves until the control plane stops.

    Unlike the real one, it may put many samples of a pod in one reply, oldest first. That plays
    days of usage in one loop.
    """

    def __init__(self, plane: ControlPlane) -> None:
        self._lock = threading.Lock()
        self.polls = 0
        self.reset()
        serve_api(plane, API_VERSION, self._answer)

    def reset(self) -> None:
        """Returns to healthy and empty replies."""
        with self._lock:
            self._queued: list[Sample] = []
        # Called at each poll, for samples to serve after the queued ones.
        self.live: Callable[[], Iterable[Sample]] = list
        self.available = True
        self.speaks_protobuf = True

    def play(self, samples: Iterable[Sample]) -> None:
        """Serves `samples` once, and returns when a client has taken them."""
        with self._lock:
            self._queued = [*self._queued, *samples]
        wait_for("a recommender to fetch metrics", lambda: not self._queued)

    def _take(self, namespace: str | None) -> list[Sample]:
        with self._lock:
            self.polls += 1
            offered = [*self._queued, *self.live()]
            self._queued = [s for s in self._queued if namespace not in (None, s.namespace)]
        return [s for s in offered if namespace in (None, s.namespace)]

    def _answer(self, exchange: Exchange) -> None:
        path = exchange.path.partition("?")[0]
        listing = re.fullmatch(f"{_ROOT}(?:/namespaces/([^/]+))?/pods", path)
        if path == _ROOT:
            exchange.reply(200, json.dumps(_DISCOVERY).encode())
        elif not listing:
            exchange.reply(404, b"no such path", "text/plain")
        elif not self.available:
            exchange.reply(503, b"no metrics are available", "text/plain")
        else:
            self._list(exchange, listing[1])

    def _list(self, exchange: Exchange, namespace: str | None) -> None:
        if self.speaks_protobuf and exchange.headers.get("Accept", "").startswith(_PROTOBUF):
            exchange.reply(200, pod_metrics.to_protobuf(self._take(namespace)), _PROTOBUF)
        else:
            exchange.reply(200, pod_metrics.to_json(self._take(namespace)))
