"""The program under test, as a service or a command."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import IO, NamedTuple, Self

from testbed import ROOT
from testbed.control_plane import ControlPlane
from testbed.process import Process

# Every schedule is a multiple of the interval, so these play an hour in six seconds.
FAST = ("--recommender-interval=100ms", "--kube-api-qps=2000", "--kube-api-burst=2000")


def snug_binary() -> Path:
    """$SNUG_BINARY, else what tools/build leaves."""
    return Path(os.environ.get("SNUG_BINARY") or ROOT / "out/snug").absolute()


def run_snug(
    *args: object,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    stdout: int | IO[str] = subprocess.PIPE,
    seconds: float | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs a command to its end. It sees only `env`, so it cannot find the caller's own cluster."""
    return subprocess.run(
        [snug_binary(), *map(str, args)],
        input=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        env={"KUBECONFIG": os.devnull, **(env or {})},
        timeout=seconds,
    )


class Series(NamedTuple):
    name: str
    labels: dict[str, str]
    value: float


def parse_metrics(text: str) -> list[Series]:
    """Reads Prometheus's text format. Label values keep their escapes."""
    return [
        Series(name, dict(re.findall(r'(\w+)="((?:\\.|[^"\\])*)"', labels)), float(value))
        for name, labels, value in re.findall(r"^([\w:]+)(?:\{(.*)\})? (\S+)", text, re.MULTILINE)
    ]


class Recommender(Process):
    """Starts at once, and is killed at the end of a `with` block or with the control plane."""

    def __init__(
        self,
        plane: ControlPlane,
        *flags: str,
        kubeconfig: Path | None = None,
        binary: Path | None = None,
    ) -> None:
        """With no `kubeconfig`, it gets an account with upstream's permissions."""
        kubeconfig = kubeconfig or plane.kubeconfig({"token": plane.account().token})
        self.port = plane.new_port()
        own = [f"--kubeconfig={kubeconfig}", f"--address={self.port.address}"]
        super().__init__([binary or snug_binary(), *own, *flags], plane.new_path("snug.log"))
        plane.cleanup.callback(self.kill)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def kill(self) -> None:
        super().kill()
        self.port.release()

    def get(self, path: str) -> tuple[int, str]:
        """The status code and body. Waits for the listener to open."""

        def attempt() -> tuple[int, str] | None:
            try:
                code, body = self.port.request("GET", path)
            except ConnectionError:
                return None
            return code, body.decode()

        return self.wait_for(f"an answer at {path}", attempt)

    def healthy(self) -> bool:
        return self.get("/health-check")[0] == 200

    def metrics(self) -> list[Series]:
        return parse_metrics(self.get("/metrics")[1])

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series of that name which have these labels; 0 if there are none."""
        line = re.compile(f"^{name}[{{ ].*", re.MULTILINE)
        named = parse_metrics("\n".join(line.findall(self.get("/metrics")[1])))
        return sum(series.value for series in named if labels.items() <= series.labels.items())

    def loops(self) -> int:
        """How many have finished. Upstream's binary has this series too."""
        return int(self.metric("vpa_recommender_execution_latency_seconds_count", step="total"))

    def wait_loops(self, count: int = 1) -> None:
        """Returns after `count` whole loops that began after this call."""
        goal = self.loops() + count + 1
        self.wait_for(f"{count} more loops", lambda: self.loops() >= goal)
