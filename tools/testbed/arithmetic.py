"""The parts of upstream's arithmetic (docs/algorithm.md) that checks of a recommender need."""

import math

from testbed.units import MI

MARGIN = 0.15
# Each histogram bucket is this many times as wide as the one before.
RATIO = 1.05
FIRST_BUCKET = {"cpu": 0.01, "memory": 1e7}  # cores, bytes


def bucket_position(resource: str, amount: float) -> float:
    """The whole part is the index of the bucket that holds `amount`."""
    return math.log(amount * (RATIO - 1) / FIRST_BUCKET[resource] + 1, RATIO)


def bumped(memory: float) -> float:
    """The peak that an OOM kill counts as, when `memory` has proved too little."""
    return max(memory * 1.2, memory + 100 * MI)
