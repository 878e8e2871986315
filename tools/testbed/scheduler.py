"""The real kube-scheduler, as the judge of whether a pod may go to a node."""

import copy
import itertools
import json

from testbed import objects
from testbed.api import Json
from testbed.control_plane import ControlPlane
from testbed.waiting import wait_for

SYNC_LABEL = "testbed/sync"


class Scheduler:
    """Has all its filters, and of its scores only node affinity.

    So a pod that prefers one node gets it exactly if the filters allow that, and no hard rule has
    to be added, which would change the domains that a spread counts.
    """

    def __init__(self, plane: ControlPlane) -> None:
        self._api = plane.api
        self._serial = itertools.count()
        everything = [{"name": "*"}]
        plugins = {
            "score": {"disabled": everything, "enabled": [{"name": "NodeAffinity"}]},
            "postFilter": {"disabled": everything},
        }
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {
                "kubeconfig": str(plane.admin_kubeconfig),
                "qps": 1000,
                "burst": 1000,
            },
            "leaderElection": {"leaderElect": False},
            "percentageOfNodesToScore": 100,
            "profiles": [{"schedulerName": "default-scheduler", "plugins": plugins}],
        }
        path = plane.new_path("scheduler.json")
        path.write_text(json.dumps(config))
        plane.spawn("kube-scheduler", f"--config={path}", "--secure-port=0")

    def cordon(self, node: Json) -> None:
        """Returns once the scheduler has seen this, and so every earlier change to a node."""
        mark = {SYNC_LABEL: str(next(self._serial))}
        taint = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
        taints = [*(self._api.get(node)["spec"].get("taints") or []), taint]
        spec = {"unschedulable": True, "taints": taints}
        self._api.patch(node, {"metadata": {"labels": mark}, "spec": spec})
        probe = objects.new("v1", "Pod", "default", f"probe-{mark[SYNC_LABEL]}")
        probe["spec"] = {
            "containers": [objects.container(cpu="", memory="")],
            "nodeSelector": mark,
            "tolerations": [{"operator": "Exists"}],
        }
        self._api.create(probe)
        wait_for("the scheduler", lambda: self._api.get(probe)["spec"].get("nodeName"))
        self._api.delete(probe)

    def place(self, pod: Json, node: str) -> str:
        """Creates `pod` with a preference for `node`. Returns where it went, or why nowhere."""
        pod = copy.deepcopy(pod)
        pod.pop("status", None)
        pod["spec"].pop("nodeName", None)
        field = {"key": "metadata.name", "operator": "In", "values": [node]}
        affinity = pod["spec"].setdefault("affinity", {}).setdefault("nodeAffinity", {})
        affinity["preferredDuringSchedulingIgnoredDuringExecution"] = [
            {"weight": 100, "preference": {"matchFields": [field]}}
        ]
        self._api.create(pod)

        def outcome() -> str:
            found = self._api.get(pod)
            refusals = [own.get("message", "") for own in found["status"].get("conditions", [])]
            return str(found["spec"].get("nodeName") or "".join(refusals))

        return wait_for("the scheduler's decision", outcome)
