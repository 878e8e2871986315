"""What the API server itself recorded of its clients' requests."""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

# Requests of the testbed's own administrator, and of the server to itself, are left out.
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "None", "userGroups": ["system:masters"]}, {"level": "Metadata"}],
}


@dataclass(frozen=True)
class Request:
    user: str
    verb: str  # "list", "watch", "patch", ...
    uri: str
    resource: str  # with its subresource: "verticalpodautoscalers/status"
    namespace: str
    name: str
    code: int
    received: float  # Unix seconds
    answered: float

    @property
    def is_write(self) -> bool:
        return self.verb in ("create", "update", "patch", "delete", "deletecollection")


class AuditLog:
    def __init__(self, path: Path) -> None:
        path.touch()
        self.path = path
        self._offset = 0
        self._requests: list[Request] = []

    def requests(self, user: str | None = None) -> list[Request]:
        """In the order answered. A watch appears once, when it opens."""
        with self.path.open("rb") as file:
            file.seek(self._offset)
            complete, newline, _ = file.read().rpartition(b"\n")
        self._offset += len(complete + newline)
        for event in map(json.loads, complete.splitlines()):
            if event["verb"] == "watch" and event["stage"] != "ResponseStarted":
                continue
            ref = event.get("objectRef", {})
            request = Request(
                user=event["user"].get("username", ""),
                verb=event["verb"],
                uri=event["requestURI"],
                resource="/".join(ref[key] for key in ("resource", "subresource") if key in ref),
                namespace=ref.get("namespace", ""),
                name=ref.get("name", ""),
                code=event.get("responseStatus", {}).get("code", 0),
                received=datetime.fromisoformat(event["requestReceivedTimestamp"]).timestamp(),
                answered=datetime.fromisoformat(event["stageTimestamp"]).timestamp(),
            )
            self._requests.append(request)
        return [request for request in self._requests if user in (None, request.user)]
