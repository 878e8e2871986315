"""A stand-in for metrics-server, which clients reach through the aggregation layer."""

import json
import re
import threading
from collections.abc import Callable, Iterable

from testbed import pod_metrics
from testbed.aggregation import serve_api
from testbed.control_plane import ControlPlane
from testbed.http_server import Exchange
from testbed.pod_metrics import API_VERSION, Sample
from testbed.protobuf import PROTOBUF
from testbed.waiting import wait_for

_ROOT = f"/apis/{API_VERSION}"
_DISCOVERY = {
    "apiVersion": "v1",
    "kind": "APIResourceList",
    "groupVersion": API_VERSION,
    "resources": [
        {"name": "pods", "kind": "PodMetrics", "namespaced": True, "verbs": ["get", "list"]}
    ],
}


class MetricsServer:
    """Serves until the control plane stops.

    Unlike the real one, it may put many samples of a pod in one reply, oldest first. That plays
    days of usage in one loop.
    """

    def __init__(self, plane: ControlPlane) -> None:
        self._lock = threading.Lock()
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
        if self.speaks_protobuf and exchange.prefers(PROTOBUF):
            exchange.reply(200, pod_metrics.to_protobuf(self._take(namespace)), PROTOBUF)
        else:
            exchange.reply(200, pod_metrics.to_json(self._take(namespace)))
