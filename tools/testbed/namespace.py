"""One namespace: plays its controllers and kubelets, and reads what a recommender wrote there."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from testbed import objects
from testbed.api import Api, Json
from testbed.objects import CHECKPOINT, VPA, VPA_API, Aftermath, Labels, name_of
from testbed.units import quantity


@dataclass
class Workload:
    controller: Json
    vpa: Json
    labels: Labels
    containers: Sequence[Json]
    pods: list[Json] = field(default_factory=list)


def recommendations_of(vpa: Json) -> dict[str, Json]:
    """A VPA object's recommendations, by container name."""
    entries = vpa.get("status", {}).get("recommendation", {}).get("containerRecommendations", [])
    return {entry["containerName"]: entry for entry in entries}


def memory_target_of(vpa: Json, container: str = "app") -> int:
    """In bytes; 0 if there is none."""
    target = recommendations_of(vpa).get(container, {}).get("target", {})
    return int(quantity(target.get("memory", "0")))


class Namespace:
    def __init__(self, api: Api, name: str) -> None:
        """Creates the namespace, unless it is built in."""
        self.api = api
        self.name = name
        self._serial = itertools.count(1)
        if not api.answers(f"/api/v1/namespaces/{name}"):
            api.create(objects.new("v1", "Namespace", None, name))

    def workload(
        self,
        name: str,
        *containers: Json,
        kind: str = "Deployment",
        replicas: int = 1,
        **vpa_spec: object,
    ) -> Workload:
        """A controller, its running pods and a VPA, all called `name`.

        The pods have one container, "app", unless `containers` are given.
        """
        specs = containers or [objects.container()]
        labels = {"app": name}
        controller = self.api.create(objects.controller(kind, self.name, name, labels, specs))
        vpa = self.api.create(objects.vpa(self.name, name, controller, **vpa_spec))
        workload = Workload(controller, vpa, labels, specs)
        for _ in range(replicas):
            self.add_pod(workload)
        return workload

    def add_pod(self, workload: Workload, *containers: Json, phase: str = "Running") -> Json:
        """One more replica; `containers` replace the workload's own."""
        name = f"{name_of(workload.controller)}-{next(self._serial)}"
        labels = workload.labels | {"instance": name[-63:].lstrip("-.")}
        pod = objects.pod(self.name, name, labels, containers or workload.containers, phase)
        workload.pods.append(self.api.create(objects.owned_by(workload.controller, pod)))
        return workload.pods[-1]

    def remove_pod(self, workload: Workload, pod: Json) -> None:
        self.api.delete(pod)
        workload.pods.remove(pod)

    def set_container_status(self, pod: Json, status: Json) -> None:
        """Replaces the status of the container that `status` names, here and in the cluster."""
        statuses = pod["status"]["containerStatuses"]
        statuses[:] = [status if old["name"] == status["name"] else old for old in statuses]
        self.api.patch_status(pod, {"containerStatuses": statuses})

    def oom_kill(
        self, pod: Json, at: float, *, container: str = "app", then: Aftermath = "running"
    ) -> None:
        """Reports a kill at Unix time `at`. Only a container that runs again has restarted."""
        (old,) = (s for s in pod["status"]["containerStatuses"] if s["name"] == container)
        restarts = old["restartCount"] + (then == "running")
        self.set_container_status(pod, objects.killed_status(container, at, restarts, then))

    def publish(self, workload: Workload, container: str = "app", **target: str) -> None:
        """Writes a status, as another recommender would."""
        entry = {"containerName": container, "target": target, "uncappedTarget": target}
        status = {"recommendation": {"containerRecommendations": [entry]}}
        self.api.patch_status(workload.vpa, status)

    def vpa(self, name: str) -> Json:
        return self.api.get(objects.new(VPA_API, VPA, self.name, name))

    def vpas(self) -> dict[str, Json]:
        return {name_of(vpa): vpa for vpa in self.api.items(VPA_API, VPA, self.name)}

    def recommendations(self, vpa: str) -> dict[str, Json]:
        return recommendations_of(self.vpa(vpa))

    def memory_target(self, vpa: str, container: str = "app") -> int:
        return memory_target_of(self.vpa(vpa), container)

    def conditions(self, vpa: str) -> dict[str, Json]:
        """By type."""
        return {c["type"]: c for c in self.vpa(vpa).get("status", {}).get("conditions", [])}

    def checkpoints(self) -> list[Json]:
        return self.api.items(VPA_API, CHECKPOINT, self.name)

    def checkpoint(self, vpa: str, container: str = "app") -> Json | None:
        """Found by its spec, since its name may have a suffix."""
        spec = {"vpaObjectName": vpa, "containerName": container}
        return next((c for c in self.checkpoints() if c["spec"] == spec), None)
