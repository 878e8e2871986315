"""A real Prometheus on loopback, back-filled through its remote-write receiver."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from testbed.process import Port, Process
from testbed.time_series import TimeSeries, write_request


class Prometheus:
    """Serves until the end of its `with` block."""

    def __init__(self, *flags: str, config: str = "") -> None:
        self._cleanup = contextlib.ExitStack()
        directory = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))
        (directory / "config.yml").write_text(config)
        self._port = Port()
        self._cleanup.callback(self._port.release)
        self.url = f"http://{self._port.address}"
        own = [
            f"--config.file={directory}/config.yml",
            f"--storage.tsdb.path={directory}/data",
            f"--web.listen-address={self._port.address}",
            "--web.enable-remote-write-receiver",
            # Samples are accepted in any order of series within half a block.
            "--storage.tsdb.min-block-duration=90d",
            "--storage.tsdb.max-block-duration=90d",
            "--storage.tsdb.retention.time=1y",
        ]
        self._process = Process(["prometheus", *own, *flags], directory / "log")
        self._cleanup.callback(self._process.kill)

    def __enter__(self) -> Self:
        def ready() -> bool:
            with contextlib.suppress(ConnectionError):
                return self.request("GET", "/-/ready")[0] == 200
            return False

        with self._cleanup as cleanup:
            self._process.wait_for("Prometheus to start", ready)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def request(self, method: str, path: str, body: bytes = b"") -> tuple[int, bytes]:
        return self._port.request(method, path, body, "application/x-www-form-urlencoded")

    def write(self, all_series: Iterable[TimeSeries]) -> None:
        """All that one server is given must lie within 45 days."""
        remaining = iter(all_series)
        while batch := list(itertools.islice(remaining, 20)):
            code, text = self.request("POST", "/api/v1/write", write_request(batch))
            if code != 204:
                raise RuntimeError(f"Prometheus refused samples: {code} {text!r}")
