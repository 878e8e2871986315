"""Installs the Helm chart, and runs its pods' arguments under its ServiceAccount."""

import json
import subprocess

from grpcurl import messages_in
from testbed import ROOT, objects
from testbed.process import without_proxies

CHART = ROOT / "deploy/chart"


def helm(plane, *args, values=None, succeeds=True):
    homes = {f"HELM_{kind}_HOME": f"{plane.directory}/helm" for kind in ("CACHE", "CONFIG", "DATA")}
    done = subprocess.run(
        ["helm", *args, f"--kubeconfig={plane.admin_kubeconfig}"] + ["--values=-"] * bool(values),
        input=json.dumps(values),
        capture_output=True,
        text=True,
        env=without_proxies() | homes,
    )
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout if succeeds else done.stderr


def render(plane, name="snug", **values):
    """The objects by kind, as the API server would store them."""
    manifests = plane.new_path("manifests.yaml")
    manifests.write_text(helm(plane, "template", name, CHART, values=values))
    stored = plane.kubectl(
        "create", "--dry-run=server", "--validate=strict", "-ojson", "-f", manifests
    )
    return {found["kind"]: found for found in messages_in(stored)}


class Release:
    """Lives in the scene's namespace, and by default serves only that."""

    def __init__(self, scene, name="snug", **values):
        self.scene = scene
        self.name = name
        values = {"watchNamespace": scene.name} | values
        helm(scene.plane, "install", name, CHART, f"--namespace={scene.name}", values=values)
        self.deployment = self.get("apps/v1", "Deployment")
        self.pod = self.deployment["spec"]["template"]
        assert self.pod["spec"]["serviceAccountName"] == name
        self.account = scene.plane.sign_in(self.get("v1", "ServiceAccount"))

    def get(self, api_version, kind):
        return self.scene.api.get(objects.new(api_version, kind, self.scene.name, self.name))

    def launch(self, *flags):
        """There is no kubelet, so this stands in for one replica."""
        (container,) = self.pod["spec"]["containers"]
        kubeconfig = self.scene.plane.kubeconfig({"token": self.account.token})
        return self.scene.launch(*container["args"], *flags, scoped=False, kubeconfig=kubeconfig)

    def start(self, *flags):
        snug = self.launch(*flags)
        snug.wait_for("the first loop", snug.loops)
        return snug

    def requests(self):
        return self.scene.plane.audit.requests(self.account.user)

    def refused(self):
        return {(request.verb, request.uri) for request in self.requests() if request.code == 403}

    def granted(self, suffix=""):
        """Every (verb, resource) of the release's roles whose names end in `suffix`."""
        roles = [
            role
            for kind in ("Role", "ClusterRole")
            for role in self.scene.api.items("rbac.authorization.k8s.io/v1", kind)
            if objects.name_of(role).split(":")[:2] == [self.name, self.scene.name]
            and objects.name_of(role).endswith(suffix)
        ]
        rules = [rule for role in roles for rule in role["rules"]]
        return {(verb, what) for r in rules for verb in r["verbs"] for what in r["resources"]}

    def unused(self, suffix=""):
        """What is granted and has not been asked for."""
        return self.granted(suffix) - {
            (request.verb, request.resource) for request in self.requests()
        }
