"""Measures loading history from a real, back-filled Prometheus.

By default: the time and peak memory of the recommender and of `snug recommend`, for generated
usage. With --trace: how many targets from that file in Prometheus agree with a direct replay.
"""

import argparse
from pathlib import Path

from testbed import command
from testbed.prometheus_benchmark.agreement import compare
from testbed.prometheus_benchmark.load import measure_load


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/prometheus-benchmark", description=__doc__)
    parser.add_argument("--containers", type=int, default=2000)
    parser.add_argument("--days", type=int, default=8, choices=range(1, 45), metavar="DAYS")
    parser.add_argument("--trace", type=Path, help="of at most 44 days, in plain numbers")
    parser.add_argument("--resolution", default="5m", help="--history-resolution, for --trace")
    options = parser.parse_args()
    command.build_snug()
    if options.trace:
        compare(options.trace, [f"--history-resolution={options.resolution}"])
    else:
        measure_load(options.containers, options.days)


if __name__ == "__main__":
    command.run("tools/prometheus-benchmark", main)
