"""Usage traces: CSV with a header, plain or gzipped, in any row and column order."""

import csv
import gzip
import hashlib
import re
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import chain
from operator import itemgetter
from pathlib import Path

from testbed.command import CommandError
from testbed.demo.recording import RecordedPod, Recording, Requests, Row, WorkloadId
from testbed.units import quantity

COLUMNS = ("timestamp", "namespace", "workload", "pod", "container", "cpu_cores", "memory_bytes")
OPTIONAL_COLUMNS = ("cpu_request_cores", "memory_request_bytes")


@cache
def kubernetes_name(text: str) -> str:
    """`text` if that is a valid name for any kind; else a likeness that no other text gets."""
    if re.fullmatch("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text):
        return text
    likeness = re.sub("[^a-z0-9]+", "-", text.lower()).strip("-")
    return f"{likeness[:54]}-{hashlib.sha256(text.encode()).hexdigest()[:8]}".lstrip("-")


def _number(text: str, column: str, limit: float = 1e15) -> float:
    try:
        if 0 <= (value := float(text)) < limit:
            return value
    except ValueError:
        pass
    unit = "Unix seconds" if column == "timestamp" else column.rpartition("_")[2]
    raise ValueError(f"{column} is {text[:40]!r}; write it as a plain number of {unit}")


@cache
def _requests(cores: str, memory: str) -> Requests:
    return Requests(
        cores and f"{round(_number(cores, OPTIONAL_COLUMNS[0]) * 1000)}m",
        memory and str(round(_number(memory, OPTIONAL_COLUMNS[1]))),
    )


def _read_rows(lines: Iterator[list[str]]) -> Recording:
    header = [name.strip().lower() for name in next(lines, [])]
    if missing := [name for name in COLUMNS if name not in header]:
        raise ValueError(f"the header lacks {', '.join(missing)}")
    # An absent optional column reads the empty cell that each row is given at its end.
    pick = itemgetter(*(header.index(c) if c in header else -1 for c in COLUMNS + OPTIONAL_COLUMNS))
    recording = Recording({}, [])
    pods: dict[tuple[str, str, str], RecordedPod] = {}
    requested_at: dict[tuple[WorkloadId, str], int] = {}
    for cells in lines:
        if not "".join(cells).strip():
            continue
        if len(cells) != len(header):
            raise ValueError(f"{len(cells)} cells, but the header has {len(header)}")
        stamp, space, owner, name, container, cores, memory, *asked = pick(
            [*map(str.strip, cells), ""]
        )
        if not (pod := pods.get((space, owner, name))):
            workload = WorkloadId(kubernetes_name(space), kubernetes_name(owner))
            pod = pods[space, owner, name] = RecordedPod(workload)
        container = kubernetes_name(container)
        pod.containers.add(container)
        time = int(_number(stamp, "timestamp", limit=1e10))
        usage = _number(cores, "cpu_cores"), int(_number(memory, "memory_bytes"))
        recording.rows.append(Row(time, pod, container, *usage))
        if time >= requested_at.get((pod.workload, container), 0):
            requested_at[pod.workload, container] = time
            recording.workloads.setdefault(pod.workload, {})[container] = _requests(*asked)
    if not recording.rows:
        raise ValueError("no rows follow the header")
    recording.rows.sort(key=itemgetter(0))
    return recording


def read_trace(path: Path) -> Recording:
    try:
        with path.open("rb") as raw:
            opener = gzip.open if raw.read(2) == b"\x1f\x8b" else open
        with opener(path, "rt", encoding="utf-8-sig", newline="") as text:
            first = text.readline()
            lines = csv.reader(chain([first], text), delimiter=max(",;\t", key=first.count))
            try:
                return _read_rows(lines)
            except (ValueError, csv.Error) as error:
                raise CommandError(f"{path}, line {lines.line_num}: {error}") from None
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise CommandError(f"cannot read {path}: {error}") from None


def write_trace(recording: Recording, path: Path) -> None:
    """Each container gets its latest requests throughout."""
    requests = {
        (workload, name): [float(quantity(amount)) if amount else "" for amount in asked]
        for workload, containers in recording.workloads.items()
        for name, asked in containers.items()
    }
    with path.open("w", newline="") as text:
        lines = csv.writer(text)
        lines.writerow(COLUMNS + OPTIONAL_COLUMNS)
        for time, pod, name, cores, memory in recording.rows:
            asked = requests[pod.workload, name]
            lines.writerow([time, *pod.workload, f"pod-{id(pod)}", name, cores, memory, *asked])
