"""Made-up Deployments, and their creation on a real API server."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from testbed import objects
from testbed.api import Api
from testbed.units import GI

SHAPES = 10  # of usage
# By resource, in cores and bytes, for each pod's one container.
REQUESTS = {"cpu": 1, "memory": 2 * GI}
LIMITS = {"cpu": 2, "memory": 4 * GI}
_THREADS = 6


class Deployment(NamedTuple):
    namespace: str
    name: str
    replicas: int
    shape: int

    @property
    def replica_set(self) -> str:
        return f"{self.name}-7d9c8b6f54"

    @property
    def pods(self) -> list[str]:
        return [f"{self.replica_set}-{i:05}" for i in range(self.replicas)]

    def create(self, api: Api) -> None:
        containers = [objects.container() | {"resources": {"requests": REQUESTS, "limits": LIMITS}}]
        labels = {"app": self.name}
        owner = None
        for kind, name in (("Deployment", self.name), ("ReplicaSet", self.replica_set)):
            controller = objects.controller(kind, self.namespace, name, labels, containers)
            controller["spec"]["replicas"] = self.replicas
            owner = api.create(objects.owned_by(owner, controller))
        for pod in self.pods:
            api.create(
                objects.owned_by(owner, objects.pod(self.namespace, pod, labels, containers))
            )


def make_fleet(workloads: int, namespaces: int, replicas: int) -> list[Deployment]:
    return [
        Deployment(f"team-{i * namespaces // workloads}", f"service-{i}", replicas, i % SHAPES)
        for i in range(workloads)
    ]


def create_fleet(api: Api, fleet: list[Deployment]) -> None:
    for name in {deployment.namespace for deployment in fleet}:
        api.create(objects.new("v1", "Namespace", None, name))
    with ThreadPoolExecutor(_THREADS) as pool:
        list(pool.map(lambda deployment: deployment.create(api), fleet))
