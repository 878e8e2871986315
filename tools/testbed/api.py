"""A small JSON client of the Kubernetes API."""

import http.client
import json
import select
import ssl
import threading
from pathlib import Path
from typing import Any

from testbed.process import LOOPBACK
from testbed.waiting import PATIENCE_SECONDS

Json = dict[str, Any]


class ApiError(Exception):
    def __init__(self, request: str, code: int, body: bytes) -> None:
        super().__init__(f"{request}: {code} {body[:500].decode(errors='replace')}")
        self.code = code


def collection_path(api_version: str, kind: str, namespace: str | None = None) -> str:
    group = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"{group}{scope}/{kind.lower()}s"


def object_path(obj: Json) -> str:
    meta = obj["metadata"]
    parent = collection_path(obj["apiVersion"], obj["kind"], meta.get("namespace"))
    return f"{parent}/{meta['name']}"


class Api:
    """Thread-safe: each thread has a connection of its own."""

    def __init__(self, port: int, authority: Path, token: str) -> None:
        self._port = port
        self._token = token
        self._tls = ssl.create_default_context(cafile=authority)
        self._threads = threading.local()

    def connect(self, timeout: float | None = PATIENCE_SECONDS) -> http.client.HTTPSConnection:
        """A new connection, with no credentials."""
        return http.client.HTTPSConnection(LOOPBACK, self._port, timeout=timeout, context=self._tls)

    def request(self, method: str, path: str, body: Json | None = None) -> bytes:
        if not hasattr(self._threads, "connection"):
            self._threads.connection = self.connect()
        connection: http.client.HTTPSConnection = self._threads.connection
        # An idle connection is readable only if the server has closed it.
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        try:
            data = None if body is None else json.dumps(body).encode()
            connection.request(method, path, data, headers)
            reply = connection.getresponse()
            content = reply.read()
        except BaseException:
            connection.close()
            raise
        if reply.status >= 300:
            raise ApiError(f"{method} {path}", reply.status, content)
        return content

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        reply: Json = json.loads(self.request(method, path, body))
        return reply

    def answers(self, path: str) -> bool:
        """Whether a GET succeeds."""
        try:
            self.request("GET", path)
        except (ApiError, OSError, http.client.HTTPException):
            return False
        return True

    def get(self, obj: Json) -> Json:
        """The current state of `obj`."""
        return self.call("GET", object_path(obj))

    def items(self, api_version: str, kind: str, namespace: str | None = None) -> list[Json]:
        listed = self.call("GET", collection_path(api_version, kind, namespace))
        return [{"apiVersion": api_version, "kind": kind, **item} for item in listed["items"]]

    def create(self, obj: Json) -> Json:
        """Creates `obj` with its status, which most kinds take only in a second request."""
        created = self.call("POST", object_path(obj).rpartition("/")[0], obj)
        if "status" in obj and obj["kind"] != "VerticalPodAutoscalerCheckpoint":
            return self.patch_status(created, obj["status"])
        return created

    def patch(self, obj: Json, change: Json) -> Json:
        """A JSON merge patch: None removes a field, and lists are replaced whole."""
        return self.call("PATCH", object_path(obj), change)

    def patch_status(self, obj: Json, status: Json) -> Json:
        return self.call("PATCH", f"{object_path(obj)}/status", {"status": status})

    def delete(self, obj: Json) -> None:
        # No kubelet would confirm a graceful deletion, and no controller would lift a finalizer.
        options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        self.request("DELETE", object_path(obj), options)
