"""What the commands built on the testbed share."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from typing import NoReturn

from testbed import ROOT
from testbed.api import ApiError
from testbed.recommender import run_snug

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class CommandError(Exception):
    """Its message is all that the user needs."""


def build_snug() -> None:
    """Builds out/snug, unless $SNUG_BINARY names another program."""
    if not os.environ.get("SNUG_BINARY") and subprocess.run([ROOT / "tools/build"]).returncode:
        raise CommandError("the build failed")


def snug_output(*args: str, env: Mapping[str, str] | None = None) -> str:
    done = run_snug(*args, env=env)
    if done.returncode:
        raise CommandError(f"snug {args[0]} failed: {done.stderr.strip()}")
    return done.stdout


def run(name: str, main: Callable[[], None]) -> NoReturn:
    """Runs `main` and exits. A stop signal unwinds it, so that its `with` blocks clean up."""

    def stop(*_: object) -> None:
        for number in _STOP_SIGNALS:  # a second Ctrl-C must not cut the clean-up short
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        signal.signal(number, stop)
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    except (CommandError, ApiError, OSError, RuntimeError) as error:
        sys.exit(f"{name}: {error}")
    sys.exit(0)
