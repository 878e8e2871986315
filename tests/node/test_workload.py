"""The workload does to a real kernel what other tests will rely on."""

from testbed.node.workload import container
from testbed.units import MI


def test_bursts_are_throttled_below_the_limit(deploy):
    # 50 ms at once in each second, against a quota of 20 ms in each 100 ms.
    web = deploy("web", container("wait", "period=1000", "cpu=50", cpu_limit="200m"))
    web.wait_for_line("waiting")
    assert web.cgroup_file("cpu.max") == "20000 100000\n"
    at_start = web.counter("cpu.stat", "nr_throttled")
    web.resume()
    web.wait_for("throttling", lambda: web.counter("cpu.stat", "nr_throttled") >= at_start + 3)


def test_page_cache_gives_way_until_a_leak_kills(deploy):
    steps = ("period=1000", "cache=40", "wait", "memory=50", "wait", "leak=10")
    web = deploy("web", container(*steps, limit="64Mi"))
    web.wait_for_line("waiting")
    assert web.counter("memory.stat", "file") >= 39 * MI  # the kernel's counters lag a little

    web.resume()
    web.wait_for("its memory", lambda: web.counter("memory.stat", "anon") >= 49 * MI)
    assert web.counter("memory.stat", "file") <= 15 * MI
    assert web.kills() == []

    web.resume()
    web.wait_until_running(restarts=1)
    assert [kill.limit for kill in web.kills()] == [64 * MI]
