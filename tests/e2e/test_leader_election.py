"""Replicas share a Lease, and never write at the same time."""

import itertools
import signal
import time
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import pytest

from expected import target_after_kill, target_for
from scene import NOW, REQUEST, eventually, hour_of, spike
from testbed import fault_proxy, objects
from testbed.api import object_path
from testbed.pod_metrics import Usage, sample
from testbed.recommender import Recommender
from testbed.units import GI, HOUR

LEASE = objects.new("coordination.k8s.io/v1", "Lease", "kube-system", "vpa-recommender-lease")
ELECTION = (
    "--leader-elect",
    "--leader-elect-lease-duration=4s",
    "--leader-elect-renew-deadline=3s",
    "--leader-elect-retry-period=200ms",
)


@dataclass
class Replica:
    user: str
    snug: Recommender

    def leads(self):
        return self.snug.metric("snug_leader") == 1

    def wait_until_leading(self):
        self.snug.wait_for("the lease and a loop", lambda: self.leads() and self.snug.loops())


@pytest.fixture(autouse=True)
def _no_lease(plane):
    if plane.api.answers(object_path(LEASE)):
        plane.api.delete(LEASE)


def replica(scene, *flags, cluster=None):
    account = scene.plane.account()
    scene.connect({"token": account.token}, cluster)
    return Replica(account.user, scene.launch(*ELECTION, *flags))


def expect_one_writer_at_a_time(scene, replicas):
    """By the API server's record, each wrote, and only between its own takeover and the next."""
    records = [scene.plane.audit.requests(each.user) for each in replicas]
    assert not [r for record in records for r in record if r.code == 403]
    takeovers = [
        min(r.received for r in record if r.resource == "leases" and r.is_write and r.code < 300)
        for record in records
    ]
    for record, began, ended in zip(records, takeovers, [*takeovers[1:], time.time()], strict=True):
        writes = [r for r in record if r.is_write and r.resource != "leases"]
        assert writes
        assert [r for r in writes if not began < r.received <= r.answered < ended] == []


def test_failing_over_under_load(scene, proxy):
    pods = [scene.workload(f"web-{i}").pods[0] for i in range(10)]
    clock = itertools.count(NOW - HOUR)

    def load():  # moves every VPA's bounds in every loop
        at = next(clock)
        return [sample(pod, at, Usage(0.5, GI)) for pod in pods]

    def by_sigterm(snug):
        assert snug.terminate() == 0

    def by_losing_the_lease(snug):
        with proxy.injecting("/leases", fault_proxy.refuse(503)):
            assert snug.wait() == 255

    scene.metrics_server.live = load
    replicas = [replica(scene, "--status-tolerance=0", cluster={"server": proxy.url})]
    for size, end in enumerate([by_losing_the_lease, by_sigterm, Recommender.kill], start=2):
        leader = replicas[-1]
        leader.wait_until_leading()
        standby = replica(scene, "--status-tolerance=0")
        replicas.append(standby)
        standby.snug.wait_for(
            "a standby", partial(standby.snug.metric, "snug_feed_attempts_total", feed="leases")
        )
        # Learnt after the standby started, which must therefore read checkpoints afresh.
        at = next(clock)
        scene.metrics_server.play(spike(pods[0], size * GI, at))
        eventually(lambda at=at: scene.checkpoint("web-0") and saved_until(scene) >= at, True)
        assert standby.snug.healthy()
        assert not standby.leads()

        end(leader.snug)
        standby.wait_until_leading()
        standby.snug.wait_loops(2)
        assert scene.memory_target("web-0") == target_for(size * GI)
    expect_one_writer_at_a_time(scene, replicas)


def saved_until(scene):
    newest = scene.checkpoint("web-0")["status"].get("lastSampleStart")
    return datetime.fromisoformat(newest).timestamp() if newest else 0


def test_sigterm_saves_and_then_releases(scene):
    web = scene.workload("web")
    leader = replica(scene, "--checkpoint-interval=1h")
    leader.wait_until_leading()
    scene.play(hour_of(web.pods, end=NOW - HOUR))
    scene.play(hour_of(web.pods))
    assert leader.snug.terminate() == 0
    assert scene.saved_samples() == 120
    assert not scene.api.get(LEASE)["spec"].get("holderIdentity")

    def last_write():
        return [r.resource for r in scene.plane.audit.requests(leader.user) if r.is_write][-1]

    eventually(last_write, "leases")


def test_a_leader_that_was_frozen_writes_nothing_when_it_wakes(scene):
    web = scene.workload("web", objects.container(memory=str(REQUEST)))
    first = replica(scene, "--checkpoint-interval=1h")
    first.wait_until_leading()
    second = replica(scene)
    eventually(lambda: list(scene.recommendations("web")), ["app"])
    first.snug.wait_loops(2)

    first.snug.send_signal(signal.SIGSTOP)
    scene.oom_kill(web.pods[0], NOW)  # urgent work, waiting in its socket
    second.wait_until_leading()
    scene.expect_memory(target_after_kill(REQUEST))
    first.snug.send_signal(signal.SIGCONT)
    assert first.snug.wait() == 255
    expect_one_writer_at_a_time(scene, [first, second])


def test_a_lease_is_shared_with_upstream(scene):
    # As client-go writes it. The holder's clock is years behind, which must not matter.
    def renewal(count):
        return {"renewTime": f"2020-01-01T00:00:00.{count:06}Z"}

    held = {"holderIdentity": "upstream_1", "leaseDurationSeconds": 2, "leaseTransitions": 7}
    scene.api.create(LEASE | {"spec": held | renewal(0)})
    scene.workload("web")
    standby = replica(scene)
    # A dozen looks at it, at least 200 ms apart, outlast the lease.
    count = itertools.count(1)

    def renewed_under_its_eyes():
        renewed = scene.api.patch(LEASE, {"spec": renewal(next(count))})
        assert renewed["spec"].items() >= held.items()
        return standby.snug.metric("snug_feed_attempts_total", feed="leases") > 12

    standby.snug.wait_for("the standby to keep looking", renewed_under_its_eyes)
    assert "status" not in scene.vpa("web")

    standby.wait_until_leading()
    taken = scene.api.get(LEASE)["spec"]
    assert (taken["leaseTransitions"], taken["leaseDurationSeconds"]) == (8, 4)
    assert taken["holderIdentity"] != "upstream_1"
