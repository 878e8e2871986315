"""A whole cluster of one node."""

import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from testbed import objects
from testbed.api import Json
from testbed.control_plane import ControlPlane
from testbed.node import network, settings, workload
from testbed.node.guest import Guest


class Node:
    """Runs inside a `with` block, with a control plane, its controllers and a scheduler."""

    def __init__(self, *archives: Path) -> None:
        """Imports these image archives. `self.images` has the name that containerd gave each."""
        self._archives = archives

    def __enter__(self) -> Self:
        network.require_only_loopback()
        with ExitStack() as stack:
            self.plane = stack.enter_context(ControlPlane(gateway=network.GATEWAY))
            self.api = self.plane.api
            self._start_controllers()
            self._boot()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def api_server_env(self) -> list[Json]:
        """What a container needs to find the API server, since there is no kube-proxy."""
        return [
            {"name": "KUBERNETES_SERVICE_HOST", "value": network.GATEWAY},
            {"name": "KUBERNETES_SERVICE_PORT", "value": str(self.plane.port.number)},
        ]

    def kubelet(self, path: str) -> str:
        """The kubelet's reply at a path such as /metrics/cadvisor."""
        code, body = self.guest.ports[settings.KUBELET_PORT].request("GET", path)
        if code != 200:
            raise ConnectionError(f"the kubelet answered {path} with {code}: {body[:200]!r}")
        return body.decode()

    def describe(self) -> str:
        """For whoever must understand a failure."""
        logs = "tail -n 25 /var/log/*.log $(find /var/log/pods -name '*.log')"
        tables = self.plane.kubectl("get", "nodes,pods,events", "--all-namespaces")
        return tables + self.guest.run(logs)

    def _start_controllers(self) -> None:
        plane = self.plane
        common = [f"--kubeconfig={plane.admin_kubeconfig}", "--leader-elect=false"]
        common += ["--secure-port=0"]
        plane.spawn("kube-scheduler", *common)
        plane.spawn(
            "kube-controller-manager",
            *common,
            f"--root-ca-file={plane.authority.certificate}",
            f"--service-account-private-key-file={plane.serving_pair.key}",
            f"--flex-volume-plugin-dir={plane.new_path('plugins')}",  # which it would create
            "--node-monitor-grace-period=1h",  # a starved guest is not a dead one
            "--node-monitor-period=1s",
        )

    def _boot(self) -> None:
        own = self.plane.new_path("workload.tar")
        workload.write_image(own)
        archives = {f"images/{i}.tar": path for i, path in enumerate([own, *self._archives])}
        programs = {"usr/bin/kubelet": Path(os.environ["SNUG_ENV"], "bin/kubelet")}
        files = {**settings.files(self.plane), **programs, **archives}
        self.guest = Guest(self.plane, files, [settings.KUBELET_PORT])
        self.images = {archive: self._import(f"/{path}") for path, archive in archives.items()}
        self.guest.wait_for("the node to take pods", self._schedulable)

    def _import(self, path: str) -> str:
        output = self.guest.run(f"ctr --namespace=k8s.io images import {path}")
        if name := re.search(r"unpacking (\S+)", output):
            return name[1]
        raise RuntimeError(f"containerd found no image for this node in {path}: {output}")

    def _schedulable(self) -> bool:
        # It registers with a taint, which goes when it is Ready.
        nodes = {objects.name_of(node): node for node in self.api.items("v1", "Node")}
        return settings.NODE_NAME in nodes and not nodes[settings.NODE_NAME]["spec"].get("taints")
