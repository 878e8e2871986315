"""A recording as the series that cAdvisor and kube-state-metrics would have left in Prometheus."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from testbed.demo.recording import RecordedPod, Recording, Requests, Row, WorkloadId
from testbed.time_series import TimeSeries, info, usage
from testbed.units import HOUR, quantity

Sizes = Mapping[WorkloadId, Mapping[str, Requests]]  # by container


def series_of(
    recording: Recording, sizes: Sizes, revision: str, *, length: int, end: int
) -> Iterator[TimeSeries]:
    """Its last `length` seconds, moved to end at `end`, as pods of that revision and size."""
    pods: dict[RecordedPod, dict[str, dict[int, Row]]] = defaultdict(lambda: defaultdict(dict))
    for row in recording.rows:
        if row.time > recording.end - length:
            pods[row.pod][row.container][row.time - recording.end + end] = row
    owner = {"owner_is_controller": "true"}
    hours = range(end - length, end + 1, HOUR)
    for namespace, name in recording.workloads:
        labels = {"namespace": namespace, "replicaset": f"{name}-{revision}", "owner_name": name}
        yield info("kube_replicaset_owner", hours, 1, owner_kind="Deployment", **labels, **owner)
    for number, (pod, containers) in enumerate(pods.items()):
        replica_set = f"{pod.workload.name}-{revision}"
        names = {"namespace": pod.workload.namespace, "pod": f"{replica_set}-{number}"}
        times = tuple(sorted({time for rows in containers.values() for time in rows}))
        labels = names | owner | {"owner_kind": "ReplicaSet", "owner_name": replica_set}
        yield info("kube_pod_owner", times, 1, **labels)
        yield info("kube_pod_status_phase", times, 0, phase="Pending", **names)
        for container, rows in containers.items():
            requests = sizes[pod.workload][container]
            yield from _container_series(names | {"container": container}, rows, requests)


def _container_series(
    labels: dict[str, str], rows: dict[int, Row], requests: Requests
) -> Iterator[TimeSeries]:
    times = tuple(rows)
    cores, memory = [row.cores for row in rows.values()], [row.memory for row in rows.values()]
    yield from usage(labels, times, cores, memory)
    yield info("kube_pod_container_status_restarts_total", times, 0, **labels)
    for resource, amount in requests._asdict().items():
        if amount:
            value = float(quantity(amount))
            yield info(
                "kube_pod_container_resource_requests", times, value, resource=resource, **labels
            )
