"""Waiting on conditions rather than on the clock."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Generous, because it is reached only when something is wrong or the machine is very busy.
# Shorten it to see failures sooner while debugging.
PATIENCE_SECONDS = float(os.environ.get("SNUG_TEST_PATIENCE_SECONDS", "60"))


def wait_for(what: str, probe: Callable[[], T | None], seconds: float = PATIENCE_SECONDS) -> T:
    """Returns the first true value that `probe` gives, or raises TimeoutError naming `what`."""
    deadline = time.monotonic() + seconds
    pause = 0.01
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.2)
    return value
