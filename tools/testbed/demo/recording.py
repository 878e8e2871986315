"""Usage to be played, whatever its source."""

from dataclasses import dataclass, field
from typing import NamedTuple


class WorkloadId(NamedTuple):
    namespace: str
    name: str


@dataclass(eq=False)
class RecordedPod:
    workload: WorkloadId
    containers: set[str] = field(default_factory=set)


class Row(NamedTuple):
    time: int  # Unix seconds
    pod: RecordedPod
    container: str
    cores: float
    memory: int  # bytes


class Requests(NamedTuple):
    """As quantities; empty if not known."""

    cpu: str = ""
    memory: str = ""


@dataclass
class Recording:
    """Names are valid in Kubernetes. There is at least one row."""

    workloads: dict[WorkloadId, dict[str, Requests]]  # by container
    rows: list[Row]  # oldest first
    # Containers that run out of memory after the last row.
    oom_kills: list[tuple[RecordedPod, str]] = field(default_factory=list)

    @property
    def start(self) -> int:
        return self.rows[0].time

    @property
    def end(self) -> int:
        return self.rows[-1].time
