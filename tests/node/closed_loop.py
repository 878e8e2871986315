"""Stands in for the updater, and runs the clock fast, so that advice acts on the next usage."""

import math
import time
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from testbed import objects
from testbed.node import usage
from testbed.node.deployment import Deployment
from testbed.prometheus import Prometheus
from testbed.recommender import Recommender, parse_metrics
from testbed.time_series import TimeSeries
from testbed.units import DAY, MINUTE, quantity

# For page cache to fill a higher limit.
SETTLING_SECONDS = 5
# Snug asks Prometheus in every fifth loop.
LOOPS_TO_POLL = 7


class Round(NamedTuple):
    """In cores or bytes."""

    limit: float
    used: float
    next_limit: float


@dataclass
class Subject:
    """A pod whose VPA controls one resource. Each of its real samples counts for `minutes`."""

    deployment: Deployment
    snug: Recommender
    resource: str
    minutes: int
    # If given, it gets cAdvisor's memory series before each round.
    prometheus: Prometheus | None = None
    rounds: list[Round] = field(default_factory=list)
    # The time that Snug is told. It must not reach the future.
    clock: int = field(default_factory=lambda: int(time.time()) // DAY * DAY - 7 * DAY)
    # By the guest's clock: the next round needs a sample from after this.
    not_before: int = 0
    # CPU is measured between two samples, so the first after a resize is of both sizes.
    skips_sample: bool = False

    def in_force(self, kind):
        """`kind` is "requests" or "limits"."""
        return quantity(self.deployment.status()["resources"][kind][self.resource])


class ClosedLoop:
    """A round plays one of the kubelet's samples, and applies the target that follows.

    Unlike the updater, it applies a target even while the request is within the bounds.
    """

    def __init__(self, node, namespace, metrics_server):
        self._node = node
        self._namespace = namespace
        self._metrics_server = metrics_server

    def run(self, subjects, finished):
        """Gives each subject a round whenever it has a new sample, until `finished(subject)`."""
        for subject in subjects:
            self._settle(subject)
        while active := [subject for subject in subjects if not finished(subject)]:
            for subject, sample in self._node.guest.wait_for("usage", lambda: self._due(active)):
                self._round(subject, sample)

    def _settle(self, subject):
        subject.not_before = int(self._node.guest.run("date +%s"))
        if subject.resource == "cpu":
            subject.skips_sample = True
        else:
            subject.not_before += SETTLING_SECONDS

    def _due(self, subjects):
        time.sleep(1)  # each request takes the guest's only CPU from the pods
        samples = {sample.pod: sample for sample in usage.samples(self._node)}
        due = []
        for subject in subjects:
            sample = samples.get(objects.name_of(subject.deployment.pod()))
            if sample and sample.time > subject.not_before:
                if not subject.skips_sample:
                    due.append((subject, sample))
                subject.not_before, subject.skips_sample = sample.time, False
        return due

    def _round(self, subject, sample):
        limit = subject.in_force("limits")
        if subject.prometheus:
            self._scrape(subject.prometheus)
            subject.snug.wait_loops(LOOPS_TO_POLL)
        self._play(subject, sample)
        self._apply(subject)
        cores, memory = sample.containers["app"]
        used = cores if subject.resource == "cpu" else memory
        subject.rounds.append(Round(float(limit), used, float(subject.in_force("limits"))))

    def _scrape(self, prometheus):
        now = (time.time(),)
        prometheus.write(
            TimeSeries(series.name, series.labels, now, [series.value])
            for series in parse_metrics(self._node.kubelet("/metrics/cadvisor"))
            if series.name.startswith("container_memory_")
            and series.labels.get("namespace") == self._namespace.name
        )

    def _play(self, subject, sample):
        start, subject.clock = subject.clock, subject.clock + subject.minutes * MINUTE
        copies = [sample._replace(time=at) for at in range(start, subject.clock, MINUTE)]
        # Not `play`, which serves them once, and so perhaps to another recommender.
        self._metrics_server.live = lambda: copies
        subject.snug.wait_loops(1)
        self._metrics_server.live = list
        subject.snug.wait_loops(3)  # for its writes

    def _apply(self, subject):
        """Keeps the ratio of limit to request, as the updater does."""
        deployment, resource = subject.deployment, subject.resource
        vpa = objects.name_of(deployment.object)
        advice = deployment.wait_for("a target", lambda: self._namespace.recommendations(vpa))
        target = advice["app"]["target"][resource]
        request = subject.in_force("requests")
        if quantity(target) == request:
            return
        unit, suffix = (Fraction(1, 1000), "m") if resource == "cpu" else (1, "")
        units = math.floor(quantity(target) * subject.in_force("limits") / request / unit)
        deployment.resize(requests={resource: target}, limits={resource: f"{units}{suffix}"})
        deployment.wait_for("the resize", lambda: subject.in_force("limits") == units * unit)
        self._settle(subject)
