"""Adaptive's targets are applied in place, and the kernel's answer is the next sample.

Snug runs outside the guest, whose one CPU is the pods'. The pods share one run of the loop.
"""

import contextlib

import pytest
from closed_loop import ClosedLoop, Subject

from testbed import objects
from testbed.node.deployment import Deployment
from testbed.node.workload import container
from testbed.prometheus import Prometheus
from testbed.recommender import Recommender
from testbed.units import MI

DEMAND = 0.2  # cores
FIRST_MEMORY_LIMIT = 32 * MI
# Of four hours each, so the last is past the first day, in which nothing may shrink.
MEMORY_ROUNDS = 7
MOST_CPU_ROUNDS = 6


def busy():
    spec = container(f"cpu={DEMAND * 1000}", "wait", cpu_limit="40m")
    spec["resources"]["requests"]["cpu"] = "40m"
    return spec


def reader():
    """The working set counts only active cache, which reclaim keeps at half of all the cache.

    So under a limit of twice the request, it is always about the request, whatever that is.
    """
    steps = ("period=4000", "reads=2", "cache=96", "wait")
    return container(*steps, request=str(FIRST_MEMORY_LIMIT // 2), limit=str(FIRST_MEMORY_LIMIT))


def is_free(round_):
    return 0.9 * DEMAND < round_.used < 0.9 * round_.limit


def finished(subject):
    if subject.resource == "cpu":
        return any(map(is_free, subject.rounds)) or len(subject.rounds) == MOST_CPU_ROUNDS
    return len(subject.rounds) == MEMORY_ROUNDS


@pytest.fixture(scope="module")
def subjects(node, metrics_server, module_namespace):
    """By name, after their rounds."""
    namespace = module_namespace.name
    with contextlib.ExitStack() as stack:
        stack.callback(setattr, metrics_server, "live", metrics_server.live)
        metrics_server.live = list
        prometheus = stack.enter_context(Prometheus())

        def start(name, *flags):
            flags += ("--policy=adaptive", f"--recommender-name={name}")
            flags += (f"--vpa-object-namespace={namespace}", "--recommender-interval=200ms")
            flags += ("--pod-recommendation-min-memory-mb=1", "--kube-api-qps=200")
            return stack.enter_context(Recommender(node.plane, *flags))

        recommenders = {
            "plain": start("plain"),
            "live": start("live", "--live-signals", f"--prometheus-address={prometheus.url}"),
        }

        def subject(name, spec, recommender, resource, **options):
            deployment = Deployment(node, namespace, name, containers=[spec])
            policy = {"containerName": "app", "controlledResources": [resource]}
            vpa = objects.vpa(
                namespace,
                name,
                deployment.object,
                recommenders=[{"name": recommender}],
                updatePolicy={"updateMode": "InPlaceOrRecreate"},
                resourcePolicy={"containerPolicies": [policy]},
            )
            node.api.create(vpa)
            return name, Subject(deployment, recommenders[recommender], resource, **options)

        subjects = dict(
            [
                subject("busy", busy(), "plain", "cpu", minutes=30),
                subject("reader", reader(), "plain", "memory", minutes=240),
                subject("watched", reader(), "live", "memory", minutes=240, prometheus=prometheus),
            ]
        )
        for each in subjects.values():
            each.deployment.wait_for_line("waiting")
        ClosedLoop(node, module_namespace, metrics_server).run(subjects.values(), finished)
    return subjects


def test_a_throttled_container_escapes(subjects):
    deployment, rounds = subjects["busy"].deployment, subjects["busy"].rounds
    print(*rounds, sep="\n")
    # 40m, 80m and 160m are below the demand, and 320m is not. One sample may fall short of its
    # limit, since the pod has no CPU to itself.
    pinned = [each for each in rounds if 0.96 < each.used / each.limit < 1.15]
    assert len(pinned) >= 2
    assert [each.next_limit for each in pinned] == [2 * each.limit for each in pinned]

    assert is_free(rounds[-1])
    assert rounds[-1].next_limit <= 2.2 * DEMAND
    quota, period = map(int, deployment.cgroup_file("cpu.max").split())
    assert quota / period == pytest.approx(rounds[-1].next_limit)
    assert deployment.status()["restartCount"] == 0


# Cache that is measured is no reason to grow at all. Cache that is not shows itself by following a
# raise, of a margin over a working set that is a little more than the request.
@pytest.mark.parametrize(
    ("name", "most_growth"), [("watched", 1), ("reader", 1.6)], ids=["live-signals", "usage-alone"]
)
def test_page_cache_does_not_ratchet_the_limit(subjects, name, most_growth):
    deployment, rounds = subjects[name].deployment, subjects[name].rounds
    print(*rounds, sep="\n")
    assert max(each.next_limit for each in rounds) <= most_growth * FIRST_MEMORY_LIMIT
    # The bait was there: with a margin of 15%, the working set was more than the request.
    assert sum(1.15 * each.used > each.limit / 2 for each in rounds) > len(rounds) / 2
    assert deployment.kills() == []
    assert deployment.status()["restartCount"] == 0
