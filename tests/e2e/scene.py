"""What a test acts on: a namespace, and recommenders that see only that namespace."""

import contextlib
import time

from expected import memory_bucket, target_for
from testbed import objects
from testbed.namespace import Namespace
from testbed.pod_metrics import steady
from testbed.recommender import FAST, Recommender
from testbed.units import DAY, GI, HOUR, MI, MINUTE, timestamp
from testbed.waiting import wait_for

# Samples are dated from here. Tests that place one "now" are at most minutes off.
NOW = int(time.time())

# Scene.quiet_web's container requests this, and has used only QUIET.
REQUEST = GI
QUIET = 300 * MI


def eventually(probe, want):
    """Waits until `probe()` equals `want`; fails showing the difference if it never does."""
    __tracebackhide__ = True
    with contextlib.suppress(TimeoutError):
        wait_for("the expected value", lambda: probe() == want)
        return
    got = probe()
    assert got == want


def hour_of(pods, memory=GI, cores=0.5, end=NOW):
    return steady(pods, end - HOUR, end, cores=cores, memory=memory)


def spike(pod, memory, at=NOW):
    """One sample."""
    return steady([pod], at, at + 1, cores=0.5, memory=memory)


def stored_history(memory, **changes):
    """A v3 checkpoint's status: a week up to yesterday, in which every day peaked at `memory`."""
    weights = {"referenceTimestamp": timestamp(NOW // DAY * DAY), "totalWeight": 30}
    return {
        "version": "v3",
        "firstSampleStart": timestamp(NOW - 8 * DAY),
        "lastSampleStart": timestamp(NOW - DAY),
        "totalSamplesCount": 7 * DAY // MINUTE,
        "cpuHistogram": weights | {"bucketWeights": {"25": 10000}},
        "memoryHistogram": weights | {"bucketWeights": {str(memory_bucket(memory)): 10000}},
    } | changes


class Scene(Namespace):
    def __init__(self, plane, metrics_server, name):
        super().__init__(plane.api, name)
        self.plane = plane
        self.metrics_server = metrics_server
        self.account = plane.account()
        self.recommenders = []
        self.connect()

    def connect(self, user=None, cluster=None):
        """Sets the kubeconfig entries of the recommenders started from now on."""
        self.kubeconfig = self.plane.kubeconfig(user or {"token": self.account.token}, cluster)

    @property
    def snug(self):
        """The recommender started last."""
        return self.recommenders[-1]

    def launch(self, *flags, scoped=True, **options):
        """Starts a recommender without waiting for it. `flags` override the fast defaults."""
        scope = [f"--vpa-object-namespace={self.name}"] if scoped else []
        options.setdefault("kubeconfig", self.kubeconfig)
        self.recommenders.append(Recommender(self.plane, *FAST, *scope, *flags, **options))
        return self.snug

    def start(self, *flags, **options):
        """Starts a recommender and waits for its first loop."""
        snug = self.launch(*flags, **options)
        snug.wait_for("the first loop", snug.loops)
        return snug

    def play(self, samples):
        """Returns when the recommender has taken `samples` in. Its writes may still be pending."""
        self.snug.wait_loops(1)  # for news of pods just created, or their samples would be dropped
        self.metrics_server.play(samples)
        self.snug.wait_loops(1)

    def restart(self, how, *flags):
        """`how` is "SIGTERM" or "SIGKILL". Statuses are erased, so the new process must know."""
        if how == "SIGTERM":
            assert self.snug.terminate() == 0
        else:
            self.snug.kill()
        self.erase_statuses()
        return self.start(*flags)

    def erase_statuses(self):
        for vpa in self.vpas().values():
            self.api.patch_status(vpa, {"recommendation": None})

    def quiet_web(self, *flags, **workload):
        """Starts a recommender that has seen "web" use little, up to ten minutes ago."""
        web = self.workload("web", objects.container(memory=str(REQUEST)), **workload)
        self.start(*flags)
        self.play(hour_of(web.pods, QUIET, end=NOW - 10 * MINUTE))
        self.expect_memory(target_for(QUIET))
        return web

    def store(self, vpa, status, container="app"):
        return self.api.create(objects.checkpoint(self.name, vpa, container, status))

    def target(self, vpa):
        """Of the container "app"; empty if there is none."""
        return self.targets(vpa).get("app", {})

    def events(self):
        """Their messages, by reason. A reason must not come twice."""
        listed = self.api.items("v1", "Event", self.name)
        messages = {event["reason"]: event["message"] for event in listed}
        assert len(messages) == len(listed)
        return messages

    def await_event(self, reason, text):
        """Waits for one whose message has `text`, among any others with that reason."""

        def told():
            events = self.api.items("v1", "Event", self.name)
            return [e for e in events if e["reason"] == reason and text in e["message"]]

        self.snug.wait_for(f"the Event {reason} with {text!r}", told)

    def targets(self, vpa):
        return {name: entry["target"] for name, entry in self.recommendations(vpa).items()}

    def saved_samples(self, vpa="web", container="app"):
        saved = self.checkpoint(vpa, container)
        return saved["status"].get("totalSamplesCount", 0) if saved else 0

    def expect_memory(self, target, vpa="web", container="app"):
        eventually(lambda: self.memory_target(vpa, container), target)

    def writes(self, resource="verticalpodautoscalers/status"):
        return [r for r in self.requests() if r.is_write and r.resource == resource]

    def requests(self):
        """What the audit log holds of the scene's account."""
        return self.plane.audit.requests(self.account.user)

    def close(self):
        for snug in self.recommenders:
            snug.kill()
            print(f"--- log of recommender {snug.pid}\n{snug.log()[-8000:]}")  # shown on failure
        self.metrics_server.reset()
        refused = {
            (r.verb, r.uri)
            for r in self.requests()
            if r.code == 403 and not self.plane.was_starting(r.received)
        }
        assert not refused, "upstream's permissions must be enough"
