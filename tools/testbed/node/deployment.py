"""A Deployment of one pod on the node: what the pod does, and what can be done to it."""

import json
from collections.abc import Callable
from typing import TypeVar

from testbed import objects
from testbed.api import Json, object_path
from testbed.node import kernel_log
from testbed.node.node import Node
from testbed.units import quantity

T = TypeVar("T")


class Deployment:
    """It follows its first pod, not a replacement. Containers may be init containers."""

    def __init__(self, node: Node, namespace: str, name: str, **pod_spec: object) -> None:
        """Returns once the pod exists, which is before it runs."""
        self._node = node
        self.object = objects.controller("Deployment", namespace, name, {"app": name})
        self.object["spec"]["template"]["spec"] = {
            "hostNetwork": True,
            "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 2,
            **pod_spec,
        }
        node.api.create(self.object)

        def first_pod() -> Json | None:
            pods = node.api.items("v1", "Pod", namespace)
            return next((p for p in pods if p["metadata"]["labels"].get("app") == name), None)

        self._pod = self.wait_for("a pod", first_pod)

    def delete(self) -> None:
        """Returns when the kubelet has stopped the pod."""
        api = self._node.api
        api.delete(self.object)
        self.wait_for("the pod to go", lambda: not api.answers(object_path(self._pod)))

    def wait_for(self, what: str, probe: Callable[[], T | None]) -> T:
        return self._node.guest.wait_for(f"{what} ({objects.name_of(self.object)})", probe)

    def pod(self) -> Json:
        return self._node.api.get(self._pod)

    def condition(self, kind: str) -> Json:
        """Empty if the pod has none of that type."""
        conditions = self.pod()["status"].get("conditions", [])
        return next((c for c in conditions if c["type"] == kind), {})

    def status(self, container: str = "app") -> Json:
        """Empty until the kubelet has reported one."""
        status = self.pod()["status"]
        statuses = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
        return next((s for s in statuses if s["name"] == container), {})

    def wait_until_running(self, container: str = "app", *, restarts: int = 0) -> Json:
        """The container's status, once it runs after at least so many restarts."""

        def running() -> Json | None:
            status = self.status(container)
            started = "running" in status.get("state", {})
            return status if started and status["restartCount"] >= restarts else None

        return self.wait_for(f"{container} to run after {restarts} restarts", running)

    def wait_for_back_off(self, container: str = "app", *, restarts: int = 0) -> None:
        """Returns once the container is in CrashLoopBackOff after at least so many restarts."""

        def backing_off() -> bool:
            status = self.status(container)
            reason = status.get("state", {}).get("waiting", {}).get("reason")
            return bool(reason == "CrashLoopBackOff" and status["restartCount"] >= restarts)

        self.wait_for(f"{container} to back off after {restarts} restarts", backing_off)

    def printed(self, line: str, container: str = "app") -> bool:
        """Whether that is the last line in the log of the container's latest run."""
        folder = "/var/log/pods/{namespace}_{name}_{uid}".format(**self._pod["metadata"])
        log = f"{folder}/{container}/{self.status(container).get('restartCount', 0)}.log"
        # The pause keeps a caller that polls from taking the guest's only CPU.
        return self._node.guest.run(f"sleep 0.5; tail -n 1 {log} || :").endswith(f" F {line}\n")

    def wait_for_line(self, line: str, container: str = "app") -> None:
        self.wait_until_running(container)
        self.wait_for(f"{container} to print {line!r}", lambda: self.printed(line, container))

    def resume(self, container: str = "app") -> None:
        """Lets the workload pass its `wait` step, once it is there."""
        self.wait_for_line("waiting", container)
        self._node.guest.run(f"kill -USR1 $(cat {self._cgroup(container)}/cgroup.procs)")

    def resize(self, container: str = "app", **resources: dict[str, str]) -> None:
        """Asks for new `requests` or `limits` in place, and does not wait for them."""
        patch = {"spec": {"containers": [{"name": container, "resources": resources}]}}
        self._node.plane.kubectl(
            "patch",
            f"pod/{objects.name_of(self._pod)}",
            f"--namespace={self._pod['metadata']['namespace']}",
            "--subresource=resize",
            f"--patch={json.dumps(patch)}",
        )

    def resize_memory(self, memory: str, container: str = "app") -> None:
        """Sets both the request and the limit, and returns when the status shows that limit."""
        self.resize(container, requests={"memory": memory}, limits={"memory": memory})

        def reported() -> bool:
            limits = self.status(container).get("resources", {}).get("limits", {})
            return quantity(limits.get("memory", "0")) == quantity(memory)

        self.wait_for(f"a limit of {memory}", reported)

    def cgroup_file(self, name: str, container: str = "app") -> str:
        """Of a running container: `memory.max`, say, or `../memory.max` for its pod's."""
        return self._node.guest.run(f"cat {self._cgroup(container)}/{name}")

    def counter(self, file: str, name: str) -> int:
        """A line of a cgroup file such as `cpu.stat`."""
        return int(dict(map(str.split, self.cgroup_file(file).splitlines()))[name])

    def kills(self) -> list[kernel_log.Kill]:
        """Those of the pod, as the kernel logged them."""
        kills = kernel_log.kills(self._node.guest.run("dmesg -s 4194304"))
        return [kill for kill in kills if kill.pod_uid == self._pod["metadata"]["uid"]]

    def _cgroup(self, container: str) -> str:
        status = self.wait_until_running(container)
        qos = self.pod()["status"]["qosClass"].lower()
        parent = "kubepods" if qos == "guaranteed" else f"kubepods/{qos}"
        container_id = status["containerID"].removeprefix("containerd://")
        return f"/sys/fs/cgroup/{parent}/pod{self._pod['metadata']['uid']}/{container_id}"
