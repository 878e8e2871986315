"""Workloads with a past, their plan, and the pods that the API server makes of its patches."""

import copy
import functools
import json
import shlex

from laptop import run
from past import owner
from scene import NOW
from testbed import objects
from testbed.api import collection_path, object_path
from testbed.namespace import Namespace
from testbed.time_series import TimeSeries, info, usage
from testbed.units import DAY, GI, HOUR, MI, MINUTE, quantity

STEP = 5 * MINUTE
LATEST = NOW // STEP * STEP
TWO_DAYS = range(LATEST - 2 * DAY, LATEST + 1, STEP)
THREE_HOURS = range(LATEST - 3 * HOUR, LATEST + 1, STEP)
ARGO = "argoproj.io/v1alpha1"
RESOURCES = ("cpu", "memory")


def app(requests="- -", limits="- -", name="app", **fields):
    """A container. Sizes are "CPU MEMORY", with "-" for none."""
    resources = {
        part: {key: text for key, text in zip(RESOURCES, size.split(), strict=True) if text != "-"}
        for part, size in (("requests", requests), ("limits", limits))
        if size != "- -"
    }
    return {"name": name, "image": "example.invalid/app", "resources": resources, **fields}


def spelt(resources):
    """The requests and the limits, as `app` takes them."""
    parts = (resources.get(part, {}) for part in ("requests", "limits"))
    return tuple(" ".join(part.get(key, "-") for key in RESOURCES) for part in parts)


def size(pod, container="app"):
    both = pod["spec"]["containers"] + pod["spec"].get("initContainers", [])
    return spelt(next(own for own in both if own["name"] == container)["resources"])


def template_of(controller):
    return controller["spec"].get("jobTemplate", controller)["spec"]["template"]


class Site(Namespace):
    """Unless told otherwise, each "app" has used 500m and 1Gi for two days.

    Upstream's targets for that are 587m and 1182Mi, which round up to 600m and 1280Mi.
    Any other container has used 50m and 100Mi.
    """

    def __init__(self, plane, prometheus, name):
        super().__init__(plane.api, name)
        self.plane, self.prometheus = plane, prometheus
        self.controllers, self.pods = {}, {}

    def create(self, api_version, kind, name, **fields):
        return self.api.create(objects.new(api_version, kind, self.name, name, **fields))

    def limit_range(self, *limits):
        self.create("v1", "LimitRange", "range", spec={"limits": list(limits)})

    def add(
        self,
        name,
        *containers,
        kind="Deployment",
        replicas=1,
        init=(),
        injected=(),
        labels=None,
        controller=None,
        spec=None,
        **history,
    ):
        """A workload with its running pods. `history` is for `record`."""
        selector = {"app": name}
        built_in = "Deployment" if kind == "Rollout" else kind
        top = objects.controller(built_in, self.name, name, selector, containers)
        top["metadata"]["labels"] = labels or {}
        pod_spec = template_of(top)["spec"]
        pod_spec["initContainers"] = list(init)
        if built_in in ("Deployment", "StatefulSet"):
            top["spec"]["replicas"] = replicas
        if kind == "Rollout":
            top |= {"apiVersion": ARGO, "kind": kind}
        top["spec"] = {k: v for k, v in (top["spec"] | (spec or {})).items() if v is not None}
        parent = self.controllers[name] = self.api.create(objects.owned_by(controller, top))

        series = []
        if between := {"Deployment": "ReplicaSet", "CronJob": "Job"}.get(built_in):
            own = f"{name}-29000000" if between == "Job" else f"{name}-7d9c8b6f54"
            child = objects.controller(between, self.name, own, selector, containers)
            parent = self.api.create(objects.owned_by(parent, child))
            key = {"job_name" if between == "Job" else "replicaset": own}
            series.append(owner(f"kube_{between.lower()}_owner", self.name, kind, name, **key))
        self.pods[name] = []
        for letter in "bcdfghjklm"[:replicas]:
            own = f"{objects.name_of(parent)}-x7k2{letter}"
            pod = objects.pod(self.name, own, selector, [*containers, *injected])
            pod["spec"]["initContainers"] = list(init)
            self.pods[name].append(self.api.create(objects.owned_by(parent, pod)))
            by = (parent["kind"], objects.name_of(parent))
            series.append(owner("kube_pod_owner", self.name, *by, pod=own))
            series += self.record(self.pods[name][-1], **history)
        if self.prometheus:
            exported = history.get("state_metrics", True)
            self.prometheus.write(s for s in series if exported or s.metric.startswith("container"))
        return self.controllers[name]

    def record(
        self, pod, times=TWO_DAYS, cores=0.5, memory=GI, kills=(), throttled=0, state_metrics=True
    ):
        """What cAdvisor and kube-state-metrics have exported of it.

        `cores` and `memory` are steady, or have a value for each of `times`. `kills` are times.
        """
        if not times:
            return
        names = {"namespace": self.name, "pod": objects.name_of(pod)}
        sidecars = [c for c in pod["spec"].get("initContainers", []) if "restartPolicy" in c]
        for own in pod["spec"]["containers"] + sidecars:
            labels = names | {"container": own["name"]}
            used = (cores, memory) if own["name"] == "app" else (0.05, 100 * MI)
            values = (x if isinstance(x, list) else [x] * len(times) for x in used)
            yield from usage(labels | {"job": "kubelet"}, times, *values)
            for part, amounts in own["resources"].items():
                for resource, text in amounts.items():
                    metric = f"kube_pod_container_resource_{part}"
                    yield info(metric, times, float(quantity(text)), resource=resource, **labels)
            if own in sidecars:
                yield info("kube_pod_init_container_info", times, **labels)
        labels = names | {"container": "app"}
        if throttled:
            for kind, rate in (("periods", 10), ("throttled_periods", 10 * throttled)):
                counts = [(t - times[0]) * rate for t in times]
                metric = f"container_cpu_cfs_{kind}_total"
                yield TimeSeries(metric, labels | {"job": "kubelet"}, times, counts)
        if kills:
            counts = [sum(at <= t for at in kills) for t in times]
            yield TimeSeries("kube_pod_container_status_restarts_total", labels, times, counts)
            since = tuple(t for t in times if t >= kills[0])
            metric = "kube_pod_container_status_last_terminated_reason"
            yield info(metric, since, reason="OOMKilled", **labels)

    def admit(self, controller, name="new", dry_run=True):
        """The pod that the API server makes of a template. Raises ApiError if it refuses."""
        spec = copy.deepcopy(template_of(controller)["spec"])
        pod = objects.new("v1", "Pod", self.name, name, spec=spec)
        path = collection_path("v1", "Pod", self.name) + ("?dryRun=All" if dry_run else "")
        return self.api.call("POST", path, pod)

    def source(self):
        return [f"--prometheus-address={self.prometheus.url}"] if self.prometheus else []

    def run(self, *flags, kubeconfig=None, **options):
        cluster = f"--kubeconfig={kubeconfig or self.plane.admin_kubeconfig}"
        return run("plan", "-n", self.name, cluster, *self.source(), *flags, **options)

    def plan(self, *flags, **options):
        return Plan(self, functools.partial(self.run, *flags, **options))


class Plan:
    def __init__(self, site, run):
        self.site, self.run = site, run
        self.json = json.loads(run("-o", "json").stdout)
        self.workloads = {own["name"]: own for own in self.json["workloads"]}
        self.warnings = "\n".join(self.json["warnings"])
        self._commands = {}

    def __getitem__(self, name):
        return self.workloads[name]

    def verdict(self, name):
        """Its status and reasons, in one line."""
        return ": ".join([self[name]["status"], *self[name]["reasons"]])

    def commands(self, *flags):
        """The arguments of each line of `-o kubectl`, by the name of the object that it patches."""
        if flags not in self._commands:
            lines = list(map(shlex.split, self.run("-o", "kubectl", *flags).stdout.splitlines()))
            self._commands[flags] = {line[2].partition("/")[2]: line[1:] for line in lines}
        return self._commands[flags]

    def patched(self, name, *flags, dry_run=True):
        """The object once kubectl has patched it."""
        mode = f"--dry-run={'server' if dry_run else 'none'}"
        return json.loads(self.site.plane.kubectl(*self.commands(*flags)[name], mode, "-ojson"))

    def pod(self, name, *flags):
        return self.site.admit(self.patched(name, *flags))

    def outcome(self, name, *flags):
        """The class, requests and limits of a new pod, which must be what the plan showed."""
        pod = self.pod(name, *flags)
        for own in self[name]["containers"]:
            assert spelt(own["after"]) == size(pod, own["name"])
        return pod["status"]["qosClass"], *size(pod)


def define_rollouts(plane):
    crd = objects.custom_resource_definition("argoproj.io", "Rollout", scalable=True)
    crd["spec"]["versions"][0]["name"] = ARGO.partition("/")[2]
    if not plane.api.answers(object_path(crd)):
        plane.api.create(crd)
    plane.wait_until_served(collection_path(ARGO, "Rollout"))
