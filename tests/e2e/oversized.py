"""A namespace with a workload of each status, for the tests of a plan's forms."""

from laptop import run
from past import steady
from scene import NOW
from testbed import objects
from testbed.namespace import Namespace
from testbed.units import DAY, GI, MI, MINUTE

TIMES = range(NOW - 3 * DAY, NOW + 1, MINUTE)
# A core costs 73 a month, and a GiB 7.30.
PRICES = ("--price-per-core-hour=0.1", "--price-per-gib-hour=0.01")
# The kind of a controller, which is a formula to a spreadsheet and markup elsewhere.
OPERATOR = "=1+1|<b>*@all*</b>"
LARGE = objects.container(cpu="4", memory="8Gi", limit="8Gi")
PROXY = objects.container("istio-proxy", cpu="1", memory="1Gi")


class Oversized(Namespace):
    """Each pod uses 500m and 1Gi, so that a request of 4 and 8Gi is halved.

    web    two such pods, each with an injected proxy: safe, and saves 350.40
    queue  one, under an operator: for review, and would save 175.20
    bare   one with no requests: at risk, and for review
    fresh  one with no history: waits
    """

    def __init__(self, plane, prometheus, name):
        super().__init__(plane.api, name)
        self.plane, self.prometheus = plane, prometheus
        operator = {"apiVersion": "example.com/v1", "kind": OPERATOR}
        operator["metadata"] = {"name": "queue", "uid": "1"}
        self.deploy("web", LARGE, "front_end", replicas=2, injected=[PROXY])
        self.deploy("queue", LARGE, "data", owner=operator)
        self.deploy("bare", objects.container(cpu="", memory=""), "front_end")
        self.deploy("fresh", objects.container(), "data", history=False)

    def deploy(self, name, container, team, replicas=1, injected=(), owner=None, history=True):
        labels = {"app": name, "team": team}
        for kind, own in (("Deployment", name), ("ReplicaSet", f"{name}-7d9c8b6f54")):
            controller = objects.controller(kind, self.name, own, labels, [container])
            controller["spec"]["replicas"] = replicas
            owner = self.api.create(objects.owned_by(owner, controller))
        for pod in [f"{name}-7d9c8b6f54-bcdf{letter}" for letter in "ghjk"[:replicas]]:
            spec = objects.pod(self.name, pod, labels, [container, *injected])
            self.api.create(objects.owned_by(owner, spec))
            if history:
                self.record(pod, injected)

    def record(self, pod, injected):
        series = steady(self.name, pod, TIMES, cores=0.5, memory=GI)
        for own in injected:
            series += steady(self.name, pod, TIMES, 0.01, 50 * MI, container=own["name"])
        self.prometheus.write(series)

    def plan(self, *flags):
        source = f"--prometheus-address={self.prometheus.url}"
        cluster = f"--kubeconfig={self.plane.admin_kubeconfig}"
        return run("plan", "-n", self.name, cluster, source, *PRICES, *flags).stdout
