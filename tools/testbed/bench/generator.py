"""A load generator for fleets too large for a real API server on one machine.

It speaks as much of the API as a recommender uses, over TLS and HTTP/1.1: paged lists, watches,
metrics, and patches, which it echoes to the watches. Objects are copies of ones that a real server
encoded, with nodes, a quota in each namespace, and an HPA on a third of the workloads. It stores
nothing, so a second list gives the first state again.
"""

import json
import queue
from collections import Counter, defaultdict
from urllib.parse import parse_qsl, urlsplit

from testbed.api import Json
from testbed.bench import server
from testbed.bench.fleet import CONTAINERS, Fleet, Workload
from testbed.bench.specimen import Kind, compact, rename
from testbed.control_plane import ControlPlane
from testbed.http_server import Exchange, HttpServer
from testbed.protobuf import PROTOBUF, message, string

_VPAS = "verticalpodautoscalers"
_CHECKPOINTS = "verticalpodautoscalercheckpoints"
_JSON = "application/json"

# An event as JSON, and as protobuf if its kind has that.
_Event = tuple[bytes, bytes]


class Generator:
    def __init__(self, plane: ControlPlane, fleet: Fleet, kinds: dict[str, Kind]) -> None:
        """`plane` lends its certificates, and `kinds` are from specimen.collect."""
        self._fleet = fleet
        self._kinds = kinds
        self._checkpoints = [
            compact(self._object(_CHECKPOINTS, workload, n) | {"status": made["status"]})
            for workload in fleet.managed
            for n, made in enumerate(workload.checkpoints())
        ]
        self.reset()
        listener = HttpServer(self._answer, plane.serving_pair)
        plane.cleanup.callback(listener.close)
        self.kubeconfig = plane.kubeconfig({"token": "any"}, {"server": listener.url})
        signals = HttpServer(
            lambda exchange: fleet.serve_signals(exchange, exchange.path + exchange.body.decode())
        )
        plane.cleanup.callback(signals.close)
        self.prometheus_url = signals.url

    def reset(self) -> None:
        self._watches: dict[str, list[queue.SimpleQueue[_Event]]] = defaultdict(list)
        self._written: list[tuple[str, str]] = []  # resource, name
        self._generations: Counter[str] = Counter()

    def writes(self) -> Counter[str]:
        return Counter(server.kind_of_write(resource) for resource, _ in self._written.copy())

    def published(self) -> int:
        return len(
            {name for resource, name in self._written.copy() if resource.endswith("/status")}
        )

    def replace_pod(self, workload: Workload) -> None:
        kind = self._kinds["pods"]
        as_json, raw = (
            rename(specimens[0], workload) for specimens in (kind.as_json, kind.as_protobuf)
        )
        for change in ("DELETED", "ADDED"):
            self._announce("pods", change, as_json, kind.wrap(raw))

    def cpu_seconds(self) -> float | None:
        return None

    def _object(self, resource: str, workload: Workload, n: int = 0) -> Json:
        obj: Json = json.loads(rename(self._kinds[resource].as_json[n], workload))
        return obj

    def _announce(self, resource: str, change: str, as_json: bytes, wrapped: bytes = b"") -> None:
        frame = string(1, change) + message(2, message(1, wrapped))
        line = b'{"type":"%s","object":%s}\n' % (change.encode(), as_json)
        for watch in self._watches[resource]:
            watch.put((line, len(frame).to_bytes(4) + frame))

    def _answer(self, exchange: Exchange) -> None:
        url = urlsplit(exchange.path)
        parts, query = url.path.split("/"), dict(parse_qsl(url.query))
        kind = self._kinds.get(parts[-1])
        protobuf = exchange.prefers(PROTOBUF)
        if exchange.command == "PATCH":
            self._patch(exchange, parts[parts.index("namespaces") + 2 :])
        elif exchange.command != "GET":
            self._written.append((parts[-1], ""))
            exchange.reply(201, exchange.body)
        elif "metrics.k8s.io" in parts:
            self._fleet.serve_metrics(exchange)
        elif url.path in ("/api", "/apis"):
            exchange.reply(200, b'{"groups":[],"versions":[]}')
        elif kind is None or "sendInitialEvents" in query:  # clients fall back to a list
            status = {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 404}
            exchange.reply(404, compact(status | {"message": "the generator does not serve this"}))
        elif "watch" in query:
            self._watch(exchange, parts[-1], protobuf and not kind.custom)
        else:
            self._list(exchange, parts[-1], query, protobuf and not kind.custom)

    def _list(
        self, exchange: Exchange, resource: str, query: dict[str, str], protobuf: bool
    ) -> None:
        kind: Kind = self._kinds[resource]
        specimens = kind.as_protobuf if protobuf else kind.as_json
        workloads = self._fleet.managed if kind.custom else self._fleet.workloads
        workloads = workloads[:: kind.stride] if kind.stride else self._fleet.one_of_each_namespace
        each = len(specimens)
        total = len(workloads) * each
        start = int(query.get("continue", 0))
        end = min(start + int(query.get("limit", total)), total)
        if resource == _CHECKPOINTS:
            items = self._checkpoints[start:end]
        else:
            items = [rename(specimens[n % each], workloads[n // each]) for n in range(start, end)]
        more = str(end) if end < total else ""
        if protobuf:
            meta = message(1, string(2, "1"), string(3, more))
            raw = meta + b"".join(message(2, item) for item in items)
            exchange.reply(200, kind.wrap(raw, "List"), PROTOBUF)
        else:
            metadata = {"resourceVersion": "1", "continue": more}
            head = {
                "apiVersion": kind.api_version,
                "kind": f"{kind.name}List",
                "metadata": metadata,
            }
            exchange.reply(200, compact(head)[:-1] + b',"items":[%s]}' % b",".join(items))

    def _watch(self, exchange: Exchange, resource: str, protobuf: bool) -> None:
        events: queue.SimpleQueue[_Event] = queue.SimpleQueue()
        watches = self._watches[resource]
        watches.append(events)
        content_type = f"{PROTOBUF};stream=watch" if protobuf else _JSON
        try:
            exchange.begin(200, {"Content-Type": content_type, "Transfer-Encoding": "chunked"})
            while True:  # until a write finds the client gone
                data = events.get()[protobuf]
                exchange.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        finally:
            watches.remove(events)

    def _patch(self, exchange: Exchange, path: list[str]) -> None:
        resource, name, *subresource = path
        workload = self._fleet.workloads[int(name.split("-")[1])]
        n = 0 if resource == _VPAS else CONTAINERS.index(name.split("-")[2])
        obj = self._object(resource, workload, n)
        for operation in json.loads(exchange.body):
            if operation["path"] == "/status":
                obj["status"] = operation["value"]
            elif operation["path"] == "/metadata/annotations":
                obj["metadata"]["annotations"] = operation["value"]
            elif operation["path"].startswith("/metadata/annotations/"):
                key = operation["path"].rpartition("/")[2].replace("~1", "/")
                obj["metadata"]["annotations"] = {key: operation["value"]}
        if not subresource:
            self._generations[name] += 1
            obj["metadata"]["generation"] += self._generations[name]
        self._written.append(("/".join([resource, *subresource]), name))
        patched = compact(obj)
        exchange.reply(200, patched)
        self._announce(resource, "MODIFIED", patched)
