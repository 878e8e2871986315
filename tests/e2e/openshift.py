"""OpenShift's kinds and objects."""

from testbed import ROOT, objects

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


def machineset(namespace, name, annotations=None, replicas=1):
    labels = {POOL_LABEL: name}
    machine = {"providerSpec": {"value": {"size": "large"}}}
    template = {"metadata": {"labels": labels}, "spec": machine}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    result = objects.new(MACHINE_API, "MachineSet", namespace, name, spec=spec)
    result["metadata"]["annotations"] = annotations or {}
    return result
