"""Expected values, worked out from upstream's algorithm (docs/algorithm.md) and not by Snug."""

from testbed.arithmetic import FIRST_BUCKET, MARGIN, RATIO, bucket_position, bumped

# What upstream 1.7.1 answers to 60 samples of 500m and 1Gi, a minute apart.
AFTER_AN_HOUR = {
    "containerName": "app",
    "lowerBound": {"cpu": "559m", "memory": "1180340057"},
    "target": {"cpu": "587m", "memory": "1238659775"},
    "uncappedTarget": {"cpu": "587m", "memory": "1238659775"},
    "upperBound": {"cpu": "14913m", "memory": "31470355978"},
}
# The targets for that usage, however long it lasts.
HALF_A_CORE_AND_1GI = AFTER_AN_HOUR["target"]


def memory_bucket(size):
    return int(bucket_position("memory", size))


def target_for(peak):
    """The memory target when `peak` is the 90th percentile: its bucket's end, plus 15%."""
    # Upstream raises to a power by repeated squaring, which decides the last byte.
    power, square, exponent = 1.0, RATIO, memory_bucket(peak) + 1
    while exponent:
        if exponent & 1:
            power *= square
        square *= square
        exponent >>= 1
    end = int(FIRST_BUCKET["memory"] * (power - 1) / (RATIO - 1))
    return end + int(end * MARGIN)


def target_after_kill(memory):
    """The memory target once `memory` has proved too little."""
    return target_for(bumped(memory))
