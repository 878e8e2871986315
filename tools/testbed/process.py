"""Child processes that cannot outlive us, and ports that nobody can take from them."""

import contextlib
import ctypes
import http.client
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from testbed.waiting import PATIENCE_SECONDS, wait_for

T = TypeVar("T")

LOOPBACK = "127.0.0.1"

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl
# The kernel sends that signal when the forking *thread* ends, so one lasting thread does all forks.
_forker = ThreadPoolExecutor(max_workers=1)


class Port:
    """A loopback port held for a child, also while that child restarts.

    Linux hands a bound port to nobody who asks for any free one, yet lets a server that names it
    listen there, as long as the holder allows reuse and does not listen itself.
    """

    def __init__(self) -> None:
        self._holder = socket.socket()
        self._holder.bind((LOOPBACK, 0))
        for option in (socket.SO_REUSEADDR, socket.SO_REUSEPORT):
            self._holder.setsockopt(socket.SOL_SOCKET, option, 1)
        self.number: int = self._holder.getsockname()[1]
        self.address = f"{LOOPBACK}:{self.number}"

    def request(
        self, method: str, path: str, body: bytes = b"", content_type: str = "application/json"
    ) -> tuple[int, bytes]:
        """One plain HTTP request to whoever listens here: the status code and the body."""
        connection = http.client.HTTPConnection(LOOPBACK, self.number, PATIENCE_SECONDS)
        with contextlib.closing(connection):
            connection.request(method, path, body or None, {"Content-Type": content_type})
            reply = connection.getresponse()
            return reply.status, reply.read()

    def release(self) -> None:
        self._holder.close()


def without_proxies() -> dict[str, str]:
    """Our environment, less the settings that would send loopback traffic elsewhere."""
    return {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}


class Process:
    """A child whose output goes to `log_path`. It dies with us, even if we get SIGKILL."""

    def __init__(
        self, argv: Sequence[str | Path], log_path: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.name = Path(argv[0]).name
        self.log_path = log_path
        parent = os.getpid()

        def die_with_parent() -> None:
            _prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
            if os.getppid() != parent:
                os._exit(1)

        def fork() -> subprocess.Popen[bytes]:
            with log_path.open("ab") as log:
                return subprocess.Popen(
                    argv,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env={**without_proxies(), **(env or {})},
                    preexec_fn=die_with_parent,
                    start_new_session=True,  # Ctrl-C reaches only us, and we stop it in order
                )

        self._child = _forker.submit(fork).result()
        self.pid = self._child.pid

    def running(self) -> bool:
        return self._child.poll() is None

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def cpu_seconds(self) -> float:
        """User and system time of all threads, from the kernel's nanosecond clock for it."""
        cpu_clock = (~self.pid << 3) | 2  # what clock_getcpuclockid(3) returns
        return time.clock_gettime(cpu_clock)

    def peak_mib(self) -> float:
        """Of resident memory; 0 if it has just ended."""
        peak = Path(f"/proc/{self.pid}/status").read_text().partition("VmHWM:")[2]
        return int(peak.split()[0]) / 1024 if peak else 0

    def require_running(self) -> None:
        if not self.running():
            tail = "\n".join(self.log().splitlines()[-20:])
            raise RuntimeError(f"{self.name} exited with {self._child.returncode}:\n{tail}")

    def wait_for(
        self, what: str, probe: Callable[[], T | None], seconds: float = PATIENCE_SECONDS
    ) -> T:
        """Like waiting.wait_for, but fails at once, showing the log, if the process ends."""

        def checked() -> T | None:
            self.require_running()
            return probe()

        return wait_for(what, checked, seconds)

    def send_signal(self, number: signal.Signals) -> None:
        self._child.send_signal(number)

    def wait(self) -> int:
        """The exit code, or minus the signal that ended it."""
        return self._child.wait(PATIENCE_SECONDS)

    def terminate(self) -> int:
        self.send_signal(signal.SIGTERM)
        return self.wait()

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)
        self.wait()
