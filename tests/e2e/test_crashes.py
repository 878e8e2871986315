"""A short run of tools/crash-test."""

from testbed.crash_test import CrashTest


def test_random_kills_lose_no_more_than_is_documented(plane, metrics_server):
    result = CrashTest(plane, metrics_server, "crashes", vpas=12, seed=1).run(crashes=5)
    assert result.violations == []
    assert min(result.peaks, result.oom_kills, result.rollouts) > 0
