"""Kills Snug with SIGKILL at random moments under load, and checks what each restart remembers.

A crash may lose no more than this:
  - samples since the last periodic save, so at most one --checkpoint-interval of them;
  - a peak or OOM kill that raised a memory target, only if its write had not yet landed;
  - no OOM kill that a pod's status still shows: it is counted after the restart, once.
"""

import argparse
import itertools
import random
import threading
import time
from dataclasses import dataclass, field
from datetime import datetime

from testbed import command, objects
from testbed.api import Json
from testbed.arithmetic import FIRST_BUCKET, MARGIN, RATIO, bumped
from testbed.control_plane import ControlPlane
from testbed.metrics_server import MetricsServer
from testbed.namespace import Namespace, Workload, memory_target_of, recommendations_of
from testbed.objects import name_of
from testbed.pod_metrics import Sample, Usage, sample, steady
from testbed.recommender import FAST, Recommender
from testbed.units import HOUR, MI, quantity

# Time is counted in the recommender's own polls for metrics, so a slow machine stretches it.
_CHECKPOINT_LOOPS = 15
# How long a write that was started at once may take to land.
_WRITE_LOOPS = 5

_WITH_MARGIN = 1 + MARGIN
_BUSY = Usage(1.0, 500 * MI)
# Served at first after each restart, so that forgotten history shows as a lower target.
_IDLE = Usage(0.05, 100 * MI)
_IDLE_LOOPS = 3
# Among fewer than ten peaks the 90th percentile is the highest, with no tie for rounding to tip.
_PODS_PER_LIFETIME = 8
_LARGEST_PEAK = 500e9  # well inside the histogram


@dataclass(eq=False)
class _Service:
    """A workload, and what its memory history is known to hold."""

    workload: Workload
    at_least: float = _BUSY.memory  # the highest peak that must have survived
    at_most: float = _BUSY.memory  # the highest that can have been counted
    pods_ever: int = 2
    samples_served: int = 0
    samples_saved: int = 0


@dataclass
class _Rise:
    """A peak or OOM kill that is not yet certain to be saved."""

    service: _Service
    pod: Json
    size: float
    is_kill: bool
    known_since: int | None = None  # the poll at which the running process could first know it


@dataclass
class Result:
    crashes: int = 0
    targets_checked: int = 0
    peaks: int = 0
    oom_kills: int = 0
    rollouts: int = 0
    # Peaks served within _WRITE_LOOPS of a crash, and how many of those it did lose.
    peaks_at_risk: int = 0
    peaks_lost: int = 0
    most_loops_unsaved: int = 0
    violations: list[str] = field(default_factory=list)


class CrashTest:
    def __init__(
        self, plane: ControlPlane, metrics: MetricsServer, name: str, vpas: int, seed: int
    ) -> None:
        self._plane = plane
        self._metrics = metrics
        self._random = random.Random(seed)
        # In turn, so that even a short run has each.
        self._kinds = itertools.cycle(["peak", "kill", "peak", "rollout"])
        self._namespace = Namespace(plane.api, name)
        self._kubeconfig = plane.kubeconfig({"token": plane.account().token})
        self._services = [
            _Service(self._namespace.workload(f"service-{i}", replicas=2)) for i in range(vpas)
        ]
        self._result = Result()
        self._lock = threading.Lock()  # between this thread and the metrics server's
        self._rises: list[_Rise] = []
        self._at_risk: list[_Rise] = []
        # Samples are dated one second a poll from here, which keeps each pod in one memory window.
        self._epoch = int(time.time()) - 6 * HOUR
        self._poll = self._first_poll = 0

    def run(self, crashes: int) -> Result:
        self._warm_up()
        self._metrics.live = self._serve
        for life in range(crashes):
            with self._launch() as snug:
                if life % 10 == 7:  # a crash during start-up
                    time.sleep(self._random.uniform(0, 0.15))
                else:
                    self._check_restart(snug)
                    self._load(snug, loops=20 if life % 10 == 2 else self._random.randint(0, 6))
                snug.require_running()
                last_poll = self._poll
            self._result.crashes += 1
            self._after_crash(last_poll)
        # With no statuses left to stand in for it, the last process must work each target out.
        for service in self._services:
            self._plane.api.patch_status(service.workload.vpa, {"recommendation": None})
        with self._launch() as snug:
            vpas = self._namespace.vpas
            snug.wait_for("statuses", lambda: all(map(recommendations_of, vpas().values())))
            self._check_restart(snug)
        self._metrics.reset()
        return self._result

    def _launch(self) -> Recommender:
        with self._lock:
            self._first_poll = self._poll
            for rise in self._rises:
                rise.known_since = self._poll + 1
        scope = f"--vpa-object-namespace={self._namespace.name}"
        return Recommender(self._plane, *FAST, scope, kubeconfig=self._kubeconfig)

    def _warm_up(self) -> None:
        history: list[Sample] = []
        for service in self._services:
            pods = service.workload.pods
            own = steady(pods, self._epoch - 2 * HOUR, self._epoch, **_BUSY._asdict())
            service.samples_served = len(own)
            history += own
        with self._launch() as snug:
            snug.wait_loops(1)
            self._metrics.play(history)
            snug.wait_loops(2)
            snug.terminate()

    def _serve(self) -> list[Sample]:
        with self._lock:
            self._poll += 1
            usual = _IDLE if self._poll - self._first_poll <= _IDLE_LOOPS else _BUSY
            spikes = {}
            for rise in self._rises:
                if rise.known_since is None:
                    rise.known_since = self._poll
                    if not rise.is_kill:  # served this once, so that losing it shows
                        spikes[name_of(rise.pod)] = Usage(usual.cores, int(rise.size))
            samples = []
            for service in self._services:
                for pod in service.workload.pods:
                    usage = spikes.get(name_of(pod), usual)
                    samples.append(sample(pod, self._epoch + self._poll, usage))
                    service.samples_served += 1
            return samples

    def _load(self, snug: Recommender, loops: int) -> None:
        """Disturbs one service after another for about that many loops."""
        last = self._poll + loops
        # Each at most once, so that a peak never goes to a pod that is too new to be known.
        waiting = self._random.sample(self._services, len(self._services))
        while True:
            if waiting:
                self._disturb(waiting.pop())
            time.sleep(self._random.uniform(0, 0.15))
            snug.require_running()
            if self._poll >= last:
                return

    def _disturb(self, service: _Service) -> None:
        unsettled = any(rise.service is service for rise in self._rises)
        if unsettled or service.at_most > _LARGEST_PEAK:
            return
        higher = int(service.at_most * self._random.uniform(1.1, 1.15))
        kind = next(self._kinds)
        if kind == "peak" or service.pods_ever == _PODS_PER_LIFETIME:
            rise = _Rise(service, self._random.choice(service.workload.pods), higher, is_kill=False)
            self._result.peaks += 1
        else:
            # As the updater would, give the new pod what the old ones were seen to need.
            pod = self._replace_pod(service, request=int(service.at_most))
            if kind == "rollout":
                return
            then = self._random.choice(objects.AFTERMATHS)
            self._namespace.oom_kill(pod, self._epoch + self._poll, then=then)
            rise = _Rise(service, pod, bumped(int(service.at_most)), is_kill=True)
            self._result.oom_kills += 1
        service.at_most = rise.size
        with self._lock:
            self._rises.append(rise)

    def _replace_pod(self, service: _Service, request: int) -> Json:
        with self._lock:
            self._namespace.remove_pod(service.workload, service.workload.pods[0])
            pod = self._namespace.add_pod(service.workload, objects.container(memory=str(request)))
        service.pods_ever += 1
        self._result.rollouts += 1
        return pod

    def _after_crash(self, last_poll: int) -> None:
        with self._lock:
            rises, self._rises = self._rises, []
            for rise in rises:
                if rise.known_since is not None and last_poll - rise.known_since >= _WRITE_LOOPS:
                    rise.service.at_least = max(rise.service.at_least, rise.size)
                elif rise.is_kill:
                    rise.service.at_least = max(rise.service.at_least, rise.size)
                    self._rises.append(rise)  # its pod stays until it is surely saved
                elif rise.known_since is not None:
                    self._at_risk.append(rise)

        saved = {c["spec"]["vpaObjectName"]: c["status"] for c in self._namespace.checkpoints()}
        for service in self._services:
            status = saved.get(name_of(service.workload.vpa), {})
            count = status.get("totalSamplesCount", 0)
            if not max(service.samples_saved, 1) <= count <= service.samples_served:
                bounds = f"{service.samples_saved} to {service.samples_served}"
                self._violation(service, f"{count} samples are saved, not {bounds}")
                continue
            service.samples_saved = count
            newest = int(datetime.fromisoformat(status["lastSampleStart"]).timestamp())
            unsaved = last_poll - max(newest - self._epoch, self._first_poll)
            self._result.most_loops_unsaved = max(self._result.most_loops_unsaved, unsaved)
            if unsaved > _CHECKPOINT_LOOPS + _WRITE_LOOPS:
                self._violation(service, f"the samples of {unsaved} loops were lost")

    def _check_restart(self, snug: Recommender) -> None:
        snug.wait_for("two loops", lambda: self._poll - self._first_poll >= _IDLE_LOOPS)
        vpas = self._namespace.vpas()
        for service in self._services:
            vpa = vpas[name_of(service.workload.vpa)]
            least = service.at_least * _WITH_MARGIN
            if memory_target_of(vpa) < least and any(r.service is service for r in self._rises):
                vpa = self._await_recount(snug, service, least)
            # A target is the margin above the end of the peak's bucket.
            most = (service.at_most * RATIO + FIRST_BUCKET["memory"]) * _WITH_MARGIN
            if not least <= (target := memory_target_of(vpa)) <= most:
                self._violation(service, f"memory target {target}, not {least:.0f} to {most:.0f}")
            cpu = recommendations_of(vpa).get("app", {}).get("target", {}).get("cpu", "0")
            if quantity(cpu) < _BUSY.cores * _WITH_MARGIN:
                self._violation(service, f"the CPU target fell to {cpu}")
            self._result.targets_checked += 2

        for rise in self._at_risk:
            target = memory_target_of(vpas[name_of(rise.service.workload.vpa)])
            self._result.peaks_at_risk += 1
            self._result.peaks_lost += target < rise.size * _WITH_MARGIN
        self._at_risk.clear()

        recounted = snug.metric("snug_oom_kills_total", outcome="counted")
        if recounted > len(self._rises):
            unsaved = len(self._rises)
            self._violation(None, f"{recounted:.0f} OOM kills counted, but {unsaved} were unsaved")

    def _await_recount(self, snug: Recommender, service: _Service, least: float) -> Json:
        """The VPA once its status shows a kill found at start-up, or has had time to."""
        name = name_of(service.workload.vpa)
        deadline = self._poll + _CHECKPOINT_LOOPS
        snug.wait_for(
            "loops", lambda: self._namespace.memory_target(name) >= least or self._poll > deadline
        )
        return self._namespace.vpa(name)

    def _violation(self, service: _Service | None, what: str) -> None:
        where = f"{name_of(service.workload.vpa)}: " if service else ""
        self._result.violations.append(f"after crash {self._result.crashes}: {where}{what}")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tools/crash-test",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--kills", type=int, default=200, help="how many (default: 200)")
    parser.add_argument("--vpas", type=int, default=50, help="each with two pods (default: 50)")
    parser.add_argument("--seed", type=int, default=1, help="of the load; timing still varies")
    arguments = parser.parse_args()
    if min(arguments.kills, arguments.vpas) < 1:
        parser.error("--kills and --vpas must be at least 1")
    command.build_snug()

    print(f"Killing Snug {arguments.kills} times, which takes about a second each")
    with ControlPlane() as plane:
        test = CrashTest(plane, MetricsServer(plane), "crashes", arguments.vpas, arguments.seed)
        r = test.run(arguments.kills)
    print(f"Load: {r.peaks} rising peaks, {r.oom_kills} OOM kills, {r.rollouts} replaced pods")
    print(f"Peaks in the last {_WRITE_LOOPS} loops before a crash: {r.peaks_at_risk}", end="")
    print(f", of which {r.peaks_lost} were lost")
    print(f"Most samples lost in one crash: those of {r.most_loops_unsaved} loops")
    print(f"{r.crashes} kills, {r.targets_checked} targets checked, {len(r.violations)} violations")
    if r.violations:
        raise command.CommandError("\n".join(["more was lost than is allowed", *r.violations[:20]]))


if __name__ == "__main__":
    command.run("tools/crash-test", main)
