"""Sizes, times and Kubernetes' spellings of them."""

import re
from datetime import UTC, datetime
from fractions import Fraction

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MI = 1 << 20
GI = 1 << 30

_SUFFIXES = {
    suffix: Fraction(1000) ** power
    for power, suffix in enumerate(["n", "u", "m", "", "k", "M", "G", "T", "P", "E"], start=-3)
} | {f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTPE", start=1)}


def quantity(text: str) -> Fraction:
    """The exact value of a quantity such as `250m` or `1.5Gi`."""
    match = re.fullmatch(r"([-+]?[\d.]+(?:[eE][-+]?\d+)?)([a-zA-Z]*)", text)
    if not match or match[2] not in _SUFFIXES:
        raise ValueError(f"{text!r} is not a quantity")
    return Fraction(match[1]) * _SUFFIXES[match[2]]


def timestamp(seconds: float) -> str:
    """Unix seconds as the API writes them."""
    return datetime.fromtimestamp(int(seconds), UTC).isoformat().replace("+00:00", "Z")
