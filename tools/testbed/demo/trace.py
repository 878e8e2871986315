"""Usage traces, to and from the demo's recordings."""

import csv
import hashlib
import re
import subprocess
from collections.abc import Iterator
from functools import cache
from operator import itemgetter
from pathlib import Path

from testbed.command import CommandError
from testbed.demo.recording import RecordedPod, Recording, Requests, Row, WorkloadId
from testbed.recommender import snug_binary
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


@cache
def _requests(cores: str, memory: str) -> Requests:
    return Requests(
        cores and f"{round(float(cores) * 1000)}m", memory and str(round(float(memory)))
    )


def _read_rows(lines: Iterator[list[str]]) -> Recording:
    recording = Recording({}, [])
    pods: dict[tuple[str, str, str], RecordedPod] = {}
    requested_at: dict[tuple[WorkloadId, str], int] = {}
    if not (header := next(lines, None)):
        return recording
    cells = itemgetter(*map(header.index, COLUMNS + OPTIONAL_COLUMNS))
    for stamp, space, owner, name, container, cores, memory, *asked in map(cells, lines):
        if not cores and not memory:  # it tells only of a kill
            continue
        if not (pod := pods.get((space, owner, name))):
            workload = WorkloadId(kubernetes_name(space), kubernetes_name(owner))
            pod = pods[space, owner, name] = RecordedPod(workload)
        container = kubernetes_name(container)
        pod.containers.add(container)
        time = int(float(stamp))
        usage = float(cores or 0), int(float(memory or 0))
        recording.rows.append(Row(time, pod, container, *usage))
        if time >= requested_at.get((pod.workload, container), 0):
            requested_at[pod.workload, container] = time
            recording.workloads.setdefault(pod.workload, {})[container] = _requests(*asked)
    recording.rows.sort(key=itemgetter(0))
    return recording


def read_trace(path: Path) -> Recording:
    """Snug reads the file however it was saved, or says what is wrong, and writes it out plain."""
    export = [str(snug_binary()), "export", "--quiet", f"--trace={path}", "--output=-"]
    with subprocess.Popen(export, stdout=subprocess.PIPE, encoding="utf-8") as snug:
        recording = _read_rows(csv.reader(snug.stdout or []))
    if snug.returncode != 0:
        raise CommandError(f"cannot play {path}")
    if not recording.rows:
        raise CommandError(f"cannot play {path}: it has no usage")
    return recording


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
