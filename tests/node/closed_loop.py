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

PAGE = 4096
QUERIES_PER_POLL = 3


class Round(NamedTuple):
    """In cores or bytes."""

    limit: float
    used: float
    next_limit: float


@dataclass
class Subject:
    """A pod whose VPA controls one resource. Each of its real samples counts for `minutes`.

    If that resource is memory, the pod must keep rereading a file that its limit cannot hold.
    """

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

    def used(self, sample):
        cores, memory = sample.containers["app"]
        return cores if self.resource == "cpu" else memory

    def predates_a_cut(self, sample):
        """The kubelet's rate of CPU can be older than the time that it comes with."""
        return self.used(sample) > 1.1 * self.in_force("limits")

    def resize(self, request):
        """Keeps the ratio of limit to request, as the updater does, and waits for the kubelet."""
        unit, suffix = (Fraction(1, 1000), "m") if self.resource == "cpu" else (1, "")
        ratio = self.in_force("limits") / self.in_force("requests")
        units = math.floor(quantity(request) * ratio / unit)
        self.deployment.resize(
            requests={self.resource: request}, limits={self.resource: f"{units}{suffix}"}
        )
        self.deployment.wait_for("the resize", lambda: self.in_force("limits") == units * unit)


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
                round_ = self._round(subject, sample)
                subject.rounds.append(round_)
                if round_.next_limit != round_.limit and not finished(subject):
                    self._settle(subject)

    def _settle(self, subject):
        if subject.resource == "cpu":
            subject.skips_sample = True
        else:
            self._wait_for_full_cache(subject)
        subject.not_before = int(self._node.guest.run("date +%s"))

    def _wait_for_full_cache(self, subject):
        """A sample counts for hours, so it must not be of the seconds in which the cache fills."""

        def reclaimed():
            time.sleep(1)
            return subject.deployment.counter("memory.stat", "pgsteal") * PAGE

        goal = reclaimed() + subject.in_force("limits") / 2
        subject.deployment.wait_for("reclaim", lambda: reclaimed() >= goal)

    def _due(self, subjects):
        time.sleep(1)  # each request takes the guest's only CPU from the pods
        samples = {sample.pod: sample for sample in usage.samples(self._node)}
        due = []
        for subject in subjects:
            sample = samples.get(objects.name_of(subject.deployment.pod()))
            if sample and sample.time > subject.not_before:
                if not subject.skips_sample and not subject.predates_a_cut(sample):
                    due.append((subject, sample))
                subject.not_before, subject.skips_sample = sample.time, False
        return due

    def _round(self, subject, sample):
        limit = subject.in_force("limits")
        if subject.prometheus:
            self._scrape(subject.prometheus)
            self._wait_for_answers(subject.snug)
        self._play(subject, sample)
        self._apply(subject)
        return Round(float(limit), subject.used(sample), float(subject.in_force("limits")))

    def _scrape(self, prometheus):
        now = (time.time(),)
        prometheus.write(
            TimeSeries(series.name, series.labels, now, [series.value])
            for series in parse_metrics(self._node.kubelet("/metrics/cadvisor"))
            if series.name.startswith("container_memory_")
            and series.labels.get("namespace") == self._namespace.name
        )

    def _wait_for_answers(self, snug):
        """Snug asks no query again before it has been answered, so this waits for two polls."""

        def asked():
            return snug.metric("snug_feed_attempts_total", feed="live_signals")

        goal = asked() + 2 * QUERIES_PER_POLL
        snug.wait_for("Prometheus's answers", lambda: asked() >= goal)

    def _play(self, subject, sample):
        start, subject.clock = subject.clock, subject.clock + subject.minutes * MINUTE
        copies = [sample._replace(time=at) for at in range(start, subject.clock, MINUTE)]
        # Not `play`, which serves them once, and so perhaps to another recommender.
        self._metrics_server.live = lambda: copies
        subject.snug.wait_loops(1)
        self._metrics_server.live = list
        subject.snug.wait_loops(4)  # for its writes

    def _apply(self, subject):
        vpa = objects.name_of(subject.deployment.object)
        advice = subject.snug.wait_for("a target", lambda: self._namespace.recommendations(vpa))
        target = advice["app"]["target"][subject.resource]
        if quantity(target) != subject.in_force("requests"):
            subject.resize(target)
