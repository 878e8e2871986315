"""Acts a recording out in a cluster: creates and deletes its pods, and serves their usage."""

import bisect
import time
from collections import Counter

from testbed import objects
from testbed.api import Api, Json
from testbed.demo.recording import RecordedPod, Recording, Row, WorkloadId
from testbed.metrics_server import MetricsServer
from testbed.namespace import Namespace
from testbed.pod_metrics import Usage, sample
from testbed.recommender import Recommender
from testbed.units import DAY, HOUR

# Keeps a metrics reply to a few megabytes.
_ROWS_PER_REPLY = 50_000
# A pod that falls silent this long before the recording's end was deleted.
_GONE_AFTER = HOUR


class Player:
    def __init__(self, api: Api, metrics: MetricsServer, recording: Recording) -> None:
        """Creates a Deployment and a VPA for each workload, with no pods yet."""
        self._metrics = metrics
        self._recording = recording
        # By whole days, so that the time of day stays true.
        self._shift = (int(time.time()) - recording.end) // DAY * DAY
        self._last_seen = {row.pod: row.time for row in recording.rows}
        self._pods: dict[RecordedPod, Json] = {}
        self.rows_played = 0

        names = {workload.namespace for workload in recording.workloads}
        self.namespaces = {name: Namespace(api, name) for name in sorted(names)}
        self._workloads = {
            workload: self.namespaces[workload.namespace].workload(
                workload.name,
                *self._containers(workload, set(containers)),
                replicas=0,
                updatePolicy={"updateMode": "Off"},
            )
            for workload, containers in recording.workloads.items()
        }
        # As in a real cluster, the pods will belong to a ReplicaSet of their Deployment.
        for (namespace, name), own in self._workloads.items():
            replicas = objects.controller("ReplicaSet", namespace, name, own.labels, own.containers)
            own.controller = api.create(objects.owned_by(own.controller, replicas))

    def play_until(self, until: int, snug: Recommender) -> None:
        """Plays the next rows, up to and including the recorded time `until`."""
        rows = self._recording.rows
        stop = bisect.bisect_right(rows, until, key=lambda row: row.time)
        while self.rows_played < stop:
            batch = rows[self.rows_played : min(stop, self.rows_played + _ROWS_PER_REPLY)]
            self._play(batch, snug)
            self.rows_played += len(batch)

    def replicas(self) -> Counter[WorkloadId]:
        return Counter(pod.workload for pod in self._pods)

    def oom_kill(self, pod: RecordedPod, container: str) -> None:
        namespace = self.namespaces[pod.workload.namespace]
        namespace.oom_kill(self._pods[pod], self._recording.end + self._shift, container=container)

    def _containers(self, workload: WorkloadId, names: set[str]) -> list[Json]:
        requests = self._recording.workloads[workload]
        return [
            objects.container(name, cpu=requests[name].cpu, memory=requests[name].memory)
            for name in sorted(names)
        ]

    def _play(self, rows: list[Row], snug: Recommender) -> None:
        arriving = dict.fromkeys(row.pod for row in rows if row.pod not in self._pods)
        for pod in arriving:
            containers = self._containers(pod.workload, pod.containers)
            namespace = self.namespaces[pod.workload.namespace]
            self._pods[pod] = namespace.add_pod(self._workloads[pod.workload], *containers)
        if arriving:
            snug.wait_loops(1)  # samples of a pod that it has not heard of would be dropped

        self._metrics.play(
            sample(self._pods[pod], at + self._shift, {container: Usage(cores, memory)})
            for at, pod, container, cores, memory in rows
        )
        snug.wait_loops(1)

        horizon = min(rows[-1].time, self._recording.end - _GONE_AFTER)
        for pod in [pod for pod in self._pods if self._last_seen[pod] < horizon]:
            namespace = self.namespaces[pod.workload.namespace]
            namespace.remove_pod(self._workloads[pod.workload], self._pods.pop(pod))
