"""What a measurement needs from the API server, real or not."""

from collections import Counter
from pathlib import Path
from typing import Protocol

from testbed.bench.fleet import Workload


class Server(Protocol):
    kubeconfig: Path

    def reset(self) -> None:
        """Puts statuses and checkpoints back as they were at first, and forgets the writes."""

    def writes(self) -> Counter[str]:
        """So far, as "status", "checkpoint" or "other"."""

    def published(self) -> int:
        """How many VPAs have had their status written."""

    def replace_pod(self, workload: Workload) -> None: ...

    def cpu_seconds(self) -> float | None:
        """Of the API server and etcd, if they are real."""


def kind_of_write(resource: str) -> str:
    kinds = {
        "verticalpodautoscalers/status": "status",
        "verticalpodautoscalercheckpoints": "checkpoint",
    }
    return kinds.get(resource, "other")
