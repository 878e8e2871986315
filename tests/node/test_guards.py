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

# Small, so that the limit holds the pod back, and not its neighbours on a busy machine.
DEMAND = 0.08  # cores
FIRST_CPU_LIMIT = "15m"
# Doubling frees it in the fourth. Raises of a quarter would have reached only 46m by the last.
MOST_CPU_ROUNDS = 6

FIRST_MEMORY_LIMIT = 32 * MI
# The working set is at most 55% of the limit, the first day's margin at most 45%, and the limit is
# twice the request: 0.55 * 1.45 * 2.
ONE_RAISE = 1.6
# Of six hours each, so the last is past the first day, which has rules of its own.
MEMORY_ROUNDS = 5


def busy():
    """It gets its first limit later, since a container takes half a minute to start under that."""
    spec = container(f"cpu={DEMAND * 1000}", "wait", cpu_limit="500m")
    spec["resources"]["requests"]["cpu"] = "500m"
    return spec


def reader():
    """The working set counts only active cache, which reclaim keeps at half of all the cache.

    So under a limit of twice the request, it is always about the request, whatever that is.
    """
    steps = ("period=5000", "reads=2", "cache=64", "wait")
    return container(*steps, request=str(FIRST_MEMORY_LIMIT // 2), limit=str(FIRST_MEMORY_LIMIT))


def is_free(round_):
    return round_.limit > DEMAND and 0.8 * DEMAND < round_.used < 0.9 * round_.limit


def finished(subject):
    rounds = subject.rounds
    if subject.resource == "cpu":
        return any(map(is_free, rounds)) or len(rounds) == MOST_CPU_ROUNDS
    ratcheted = any(each.next_limit > ONE_RAISE * FIRST_MEMORY_LIMIT for each in rounds)
    return ratcheted or len(rounds) == MEMORY_ROUNDS


@pytest.fixture(scope="module")
def subjects(node, metrics_server, module_namespace):
    """By name, after their rounds."""
    namespace = module_namespace.name
    with contextlib.ExitStack() as stack:
        stack.callback(setattr, metrics_server, "live", metrics_server.live)
        metrics_server.live = list
        specs = {"busy": busy(), "reader": reader(), "watched": reader()}
        pods = {name: Deployment(node, namespace, name, containers=[specs[name]]) for name in specs}
        prometheus = stack.enter_context(Prometheus())

        def start(name, *flags):
            flags += ("--policy=adaptive", f"--recommender-name={name}")
            flags += (f"--vpa-object-namespace={namespace}", "--recommender-interval=200ms")
            flags += ("--pod-recommendation-min-memory-mb=1", "--kube-api-qps=200")
            flags += ("--pod-recommendation-min-cpu-millicores=1",)
            return stack.enter_context(Recommender(node.plane, *flags))

        plain = start("plain")
        live = start("live", "--live-signals", f"--prometheus-address={prometheus.url}")
        subjects = {
            "busy": Subject(pods["busy"], plain, "cpu", minutes=30),
            "reader": Subject(pods["reader"], plain, "memory", minutes=360),
            "watched": Subject(pods["watched"], live, "memory", minutes=360, prometheus=prometheus),
        }
        pods["busy"].wait_for_line("waiting")
        subjects["busy"].resize(FIRST_CPU_LIMIT)
        for name, subject in subjects.items():
            policy = {"containerName": "app", "controlledResources": [subject.resource]}
            vpa = objects.vpa(
                namespace,
                name,
                subject.deployment.object,
                recommenders=[{"name": "live" if subject.snug is live else "plain"}],
                updatePolicy={"updateMode": "InPlaceOrRecreate"},
                resourcePolicy={"containerPolicies": [policy]},
            )
            node.api.create(vpa)
            subject.deployment.wait_for_line("waiting")
        ClosedLoop(node, module_namespace, metrics_server).run(subjects.values(), finished)
    return subjects


def test_a_throttled_container_escapes(subjects):
    deployment, rounds = subjects["busy"].deployment, subjects["busy"].rounds
    print(*rounds, sep="\n")
    # 15m, 30m and 60m are below the demand, and 120m is not. On a busy machine a sample may fall
    # short of its limit, and then the rule for usage at 95% of it does not apply.
    pinned = [each for each in rounds if each.used > 0.96 * each.limit]
    assert pinned
    assert [each.next_limit for each in pinned] == [2 * each.limit for each in pinned]

    assert is_free(rounds[-1])
    # The highest limit that it can be pinned at is its demand over 0.95.
    assert DEMAND < rounds[-1].next_limit <= 2 * DEMAND / 0.95
    quota, period = map(int, deployment.cgroup_file("cpu.max").split())
    assert quota / period == pytest.approx(rounds[-1].next_limit)
    assert deployment.status()["restartCount"] == 0


# Cache that is measured is no reason to grow at all. Other cache shows itself by following a raise.
@pytest.mark.parametrize(
    ("name", "most_growth"),
    [("watched", 1), ("reader", ONE_RAISE)],
    ids=["live-signals", "usage-alone"],
)
def test_page_cache_does_not_ratchet_the_limit(subjects, name, most_growth):
    deployment, rounds = subjects[name].deployment, subjects[name].rounds
    print(*rounds, sep="\n")
    assert max(each.next_limit for each in rounds) <= most_growth * FIRST_MEMORY_LIMIT
    assert all(each.next_limit <= each.limit for each in rounds[-3:])
    # The bait was there: with a margin of 15%, the working set was more than the request.
    assert sum(1.15 * each.used > each.limit / 2 for each in rounds) > len(rounds) / 2
    assert deployment.kills() == []
    assert deployment.status()["restartCount"] == 0
