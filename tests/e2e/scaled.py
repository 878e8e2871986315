"""Workloads under an HPA, whose pods share a total demand."""

import json
import math
from dataclasses import dataclass

from laptop import snug
from scene import NOW
from testbed import hpa, objects, rbac
from testbed.pod_metrics import Usage, sample
from testbed.units import HOUR, MI, MINUTE, quantity

STEP = 5 * MINUTE
# The demand is quiet up to this whole hour, and busy from then on.
RISE = NOW // HOUR * HOUR - 6 * HOUR
OVER_A_DAY = range(RISE - 21 * HOUR, NOW - 10 * MINUTE, STEP)
READ_HPAS = [rbac.rule(["autoscaling"], "horizontalpodautoscalers", "list watch")]


@dataclass(frozen=True)
class Shape:
    """A workload whose HPA aims at 60% of its CPU."""

    cpu: str  # each pod's requests
    memory: str
    least: int  # the HPA's bounds
    most: int
    quiet: float  # cores, of all pods together
    busy: float
    used: int = 200 * MI  # by each pod

    def demand(self, at):
        return self.busy if at > RISE else self.quiet

    def replicas(self, cores):
        wanted = math.ceil(cores / (float(quantity(self.cpu)) * 0.6) - 1e-9)
        return min(max(wanted, self.least), self.most)

    def container(self):
        return objects.container(cpu=self.cpu, memory=self.memory)


# 3 pods, at 20% and then at 50%.
IDLE = Shape("2", "256Mi", 3, 20, quiet=1.2, busy=3)
# 7 pods and then 10, whose memory costs more than their CPU.
HEAVY = Shape("200m", "2400Mi", 2, 30, quiet=0.8, busy=1.2, used=2000 * MI)
# 6 pods and then all 8.
CRAMPED = Shape("500m", "256Mi", 2, 8, quiet=1.8, busy=2.4)


class Scaled:
    """A Deployment with its VPA, its HPA, and the pods that the busy demand takes.

    `metrics` replace the HPA's own. Each of `others` is a container beside "app" that uses 20m.
    """

    def __init__(self, scene, name, shape, *metrics, others=(), with_hpa=True, **options):
        self.scene, self.name, self.shape = scene, name, shape
        replicas = shape.replicas(shape.busy)
        self.workload = scene.workload(
            name, shape.container(), *others, replicas=replicas, **options
        )
        self.pods = self.workload.pods
        metrics = metrics or [hpa.utilization(60)]
        self.hpa = hpa.autoscaler(self.workload.controller, shape.least, shape.most, *metrics)
        if with_hpa:
            scene.api.create(self.hpa)

    def share(self, pods, cores, at):
        """One sample of each pod."""
        own = {"app": Usage(cores / len(pods), self.shape.used)}
        spec = pods[0]["spec"]
        containers = spec["containers"] + spec.get("initContainers", [])
        usage = {c["name"]: Usage(0.02, 50 * MI) for c in containers} | own
        return [sample(pod, at, usage) for pod in pods]

    def samples(self, at):
        cores = self.shape.demand(at)
        return self.share(self.pods[: self.shape.replicas(cores)], cores, at)

    def report(self, percent):
        """Writes the present utilization into the HPA's status, as its controller would."""
        self.scene.api.patch_status(self.hpa, hpa.status(len(self.pods), percent))

    def cpu(self, container="app"):
        """The published target in millicores; 0 if there is none."""
        target = self.scene.targets(self.name).get(container, {})
        return int(quantity(target.get("cpu", "0")) * 1000)

    def condition(self):
        return self.scene.conditions(self.name).get("SizedForHPA", {})

    def state(self):
        return self.condition().get("reason"), self.cpu()


def play(scene, *workloads, times=OVER_A_DAY):
    scene.play([own for at in times for workload in workloads for own in workload.samples(at)])


def start(scene, *flags):
    rbac.grant(scene.api, scene.account.user, READ_HPAS)
    return scene.start("--with-hpas", *flags)


def learn(scene, *workloads, flags=()):
    """Leaves the statuses and checkpoints of a service that has seen over a day."""
    start(scene, *flags)
    play(scene, *workloads)
    scene.snug.wait_loops(2)
    assert scene.snug.terminate() == 0


def status(scene, *flags, **options):
    """What `snug status` says of each VPA's container "app"."""
    items = json.loads(snug(scene, "status", "-ojson", *flags, **options).stdout)["items"]
    return {item["vpa"]: item for item in items if item["container"] == "app"}


def span(outcome):
    return outcome["least_replicas"], outcome["most_replicas"]
