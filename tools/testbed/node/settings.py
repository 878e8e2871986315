"""The configuration files of the guest's kubelet and containerd."""

import json
import secrets
from pathlib import Path

from testbed import rbac
from testbed.control_plane import ControlPlane
from testbed.node import network, workload

NODE_NAME = "node"
KUBELET_PORT = 10255  # the read-only one

_AUTHORITY = "etc/kubernetes/ca.crt"
_KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupDriver": "cgroupfs",
    "readOnlyPort": KUBELET_PORT,
    "resolvConf": "",
    "makeIPTablesUtilChains": False,
    "runtimeRequestTimeout": "10m",
    "imageGCHighThresholdPercent": 100,  # no image could be pulled again
    # Leaves pods about 1.9Gi of the guest's 3Gi, and time for an eviction before the kernel kills.
    "evictionHard": {"memory.available": "1Gi"},
    "evictionPressureTransitionPeriod": "10s",
    "featureGates": {"KubeletCrashLoopBackOffMax": True},
    "crashLoopBackOff": {"maxContainerRestartPeriod": "10s"},
}
_CONTAINERD = f"""\
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{workload.IMAGE}"
disable_apparmor = true
"""
# Enough for the node to be Ready. No plugin ever runs, since every pod uses the host's network.
_CNI = {"cniVersion": "0.4.0", "name": "none", "plugins": [{"type": "loopback"}]}


def files(plane: ControlPlane) -> dict[str, str | Path]:
    """By path in the guest."""
    server = f"https://{network.GATEWAY}:{plane.port.number}"
    return {
        "etc/hostname": f"{NODE_NAME}\n",
        "etc/hosts": f"127.0.0.1 localhost\n{network.GUEST} {NODE_NAME}\n",
        "etc/resolv.conf": "",
        "etc/machine-id": f"{secrets.token_hex(16)}\n",
        "etc/passwd": "root:x:0:0:root:/:/busybox/sh\n",
        "etc/containerd/config.toml": _CONTAINERD,
        "etc/cni/net.d/none.conflist": json.dumps(_CNI),
        "etc/kubernetes/kubelet.json": json.dumps(_KUBELET),
        "etc/kubernetes/kubeconfig": plane.kubeconfig(
            {"token": plane.account([rbac.rule(["*"], "*", "*")]).token},
            {"server": server, "certificate-authority": f"/{_AUTHORITY}"},
        ),
        _AUTHORITY: plane.authority.certificate,
    }
