"""The fleet on a real etcd and kube-apiserver."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from testbed import objects
from testbed.audit import Request
from testbed.bench import server
from testbed.bench.fleet import Fleet, Workload
from testbed.control_plane import ControlPlane
from testbed.http_server import Exchange
from testbed.metrics_server import MetricsServer

_THREADS = 6


class _FleetMetrics(MetricsServer):
    def __init__(self, plane: ControlPlane, fleet: Fleet) -> None:
        self._fleet = fleet
        super().__init__(plane)

    def _list(self, exchange: Exchange, namespace: str | None) -> None:
        self._fleet.serve_metrics(exchange)


class RealServer:
    def __init__(self, plane: ControlPlane, fleet: Fleet) -> None:
        self._plane = plane
        self._fleet = fleet
        for name in {workload.namespace for workload in fleet.workloads}:
            plane.api.create(objects.new("v1", "Namespace", None, name))
        with ThreadPoolExecutor(_THREADS) as pool:
            list(
                pool.map(
                    lambda w: w.create(plane.api, managed=w.index < fleet.vpas), fleet.workloads
                )
            )
        _FleetMetrics(plane, fleet)
        self._sign_in()

    def reset(self) -> None:
        def restore(workload: Workload) -> None:
            for obj in (workload.vpa(), *workload.checkpoints()):
                self._plane.api.delete(obj)
                self._plane.api.create(obj)

        with ThreadPoolExecutor(_THREADS) as pool:
            list(pool.map(restore, self._fleet.managed))
        self._sign_in()

    def writes(self) -> Counter[str]:
        return Counter(server.kind_of_write(write.resource) for write in self._writes())

    def published(self) -> int:
        return len({w.name for w in self._writes() if server.kind_of_write(w.resource) == "status"})

    def replace_pod(self, workload: Workload) -> None:
        pod = self._plane.api.get(workload.pod(0))
        self._plane.api.delete(pod)
        fresh = workload.pod(0)
        fresh["metadata"]["ownerReferences"] = pod["metadata"]["ownerReferences"]
        self._plane.api.create(fresh)

    def cpu_seconds(self) -> float | None:
        return self._plane.api_server.cpu_seconds() + self._plane.etcd.cpu_seconds()

    def _sign_in(self) -> None:
        """A new account, so that the audit log tells one run from the next."""
        self._account = self._plane.account()
        self.kubeconfig = self._plane.kubeconfig({"token": self._account.token})

    def _writes(self) -> list[Request]:
        return [r for r in self._plane.audit.requests(self._account.user) if r.is_write]
