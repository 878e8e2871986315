"""What a test acts on: a namespace, and recommenders that see only that namespace."""

import contextlib
import time

from testbed.namespace import Namespace
from testbed.recommender import FAST, Recommender
from testbed.waiting import wait_for

# Samples are dated from here. Tests that place one "now" are at most minutes off.
NOW = int(time.time())


def eventually(probe, want):
    """Waits until `probe()` equals `want`; fails showing the difference if it never does."""
    with contextlib.suppress(TimeoutError):
        wait_for("the expected value", lambda: probe() == want, seconds=30)
        return
    assert probe() == want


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

    def requests(self):
        """What the audit log holds of the scene's account."""
        return self.plane.audit.requests(self.account.user)

    def close(self):
        for snug in self.recommenders:
            snug.kill()
            print(f"--- log of recommender {snug.pid}\n{snug.log()[-8000:]}")  # shown on failure
        self.metrics_server.reset()
        refused = {(r.verb, r.uri) for r in self.requests() if r.code == 403}
        assert not refused, "upstream's permissions must be enough"
