"""Expected values, worked out from upstream's algorithm (docs/algorithm.md) and not by Snug."""

import math

from testbed.units import MI

# What upstream 1.7.1 answers to 60 samples of 500m and 1Gi, a minute apart.
AFTER_AN_HOUR = {
    "containerName": "app",
    "lowerBound": {"cpu": "559m", "memory": "1180340057"},
    "target": {"cpu": "587m", "memory": "1238659775"},
    "uncappedTarget": {"cpu": "587m", "memory": "1238659775"},
    "upperBound": {"cpu": "14913m", "memory": "31470355978"},
}


def memory_bucket(size):
    return int(math.log(size * 0.05 / 1e7 + 1, 1.05))


def target_for(peak):
    """The memory target when `peak` is the 90th percentile: its bucket's end, plus 15%."""
    # Upstream raises to a power by repeated squaring, which decides the last byte.
    power, square, exponent = 1.0, 1.05, memory_bucket(peak) + 1
    while exponent:
        if exponent & 1:
            power *= square
        square *= square
        exponent >>= 1
    end = int(1e7 * (power - 1) / (1.05 - 1))
    return end + int(end * 0.15)


def target_after_kill(memory):
    """The memory target once `memory` has proved too little."""
    return target_for(max(memory * 1.2, memory + 100 * MI))
