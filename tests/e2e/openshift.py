"""OpenShift's objects, the command line, and the permissions that the docs list."""

import re
import subprocess

from testbed import ROOT, objects, rbac
from testbed.process import without_proxies
from testbed.recommender import snug_binary

MACHINE_API = "machine.openshift.io/v1beta1"
POOL_LABEL = "machine.openshift.io/cluster-api-machineset"
CAP = "capacity.cluster-autoscaler.kubernetes.io/"
M = "machine.openshift.io/"


def install_crds(plane):
    paths = [
        f"/apis/{MACHINE_API}/machinesets",
        "/apis/autoscaling.openshift.io/v1/clusterautoscalers",
        "/apis/autoscaling.openshift.io/v1beta1/machineautoscalers",
    ]
    if not plane.api.answers(paths[0]):
        folder = ROOT / "third_party/openshift"
        plane.kubectl("apply", "--server-side", "--validate=false", "--filename", folder)
    for path in paths:
        plane.wait_until_served(path)


def documented_rules(page, feature):
    """The rows of a page's permission table that name `feature`."""
    rules = []
    for line in (ROOT / "docs" / page).read_text().splitlines():
        cells = [re.findall("`([^`]*)`", cell) for cell in line.split("|")[1:-1]]
        if len(cells) == 4 and feature in cells[0] and {"list", "patch", "create"} & set(cells[3]):
            groups = [group.strip('"') for group in cells[1]]
            names = "cluster-autoscaler-status" if cells[2] == ["configmaps"] else ""
            rules.append(rbac.rule(groups, " ".join(cells[2]), " ".join(cells[3]), names))
    assert rules, f"docs/{page} lists no permissions for {feature}"
    return rules


def run_snug(kubeconfig, *args, stdin=""):
    env = without_proxies()
    command = [snug_binary(), *args, f"--kubeconfig={kubeconfig}"]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, env=env, timeout=60)


def machineset(namespace, name, annotations=None, replicas=1, node_labels=None):
    labels = {POOL_LABEL: name}
    machine = {"providerSpec": {"value": {"size": "large"}}, "metadata": {"labels": node_labels}}
    template = {"metadata": {"labels": labels}, "spec": machine}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    result = objects.new(MACHINE_API, "MachineSet", namespace, name, spec=spec)
    result["metadata"]["annotations"] = annotations or {}
    return result
