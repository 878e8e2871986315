"""A real Prometheus on loopback, back-filled through its remote-write receiver."""

import contextlib
import functools
import http.client
import itertools
import tempfile
from array import array
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import parse_qs

from testbed.certificates import KeyPair
from testbed.http_server import Exchange, HttpServer
from testbed.process import LOOPBACK, Port, Process
from testbed.protobuf import message, string, varint
from testbed.waiting import PATIENCE_SECONDS

CPU_METRIC = "container_cpu_usage_seconds_total"
MEMORY_METRIC = "container_memory_working_set_bytes"

Times = range | tuple[int, ...]  # Unix seconds, rising


class TimeSeries(NamedTuple):
    metric: str
    labels: Mapping[str, str]
    times: Times
    values: Sequence[float]


def usage(
    labels: Mapping[str, str], times: Times, cores: Sequence[float], memory: Sequence[float]
) -> list[TimeSeries]:
    """One container as cAdvisor shows it. `cores[i]` is its use up to `times[i]`."""
    spent = (c * (t - before) for c, t, before in zip(cores[1:], times[1:], times, strict=False))
    counter = array("d", itertools.accumulate(spent, initial=0.0))
    return [
        TimeSeries(CPU_METRIC, labels, times, counter),
        TimeSeries(MEMORY_METRIC, labels, times, memory),
    ]


def info(metric: str, times: Times, value: float = 1, **labels: str) -> TimeSeries:
    """A series that never changes, like most of kube-state-metrics'."""
    return TimeSeries(metric, labels, times, [value] * len(times))


@functools.lru_cache(maxsize=16)
def _blank_samples(times: Times) -> bytes:
    """Sample messages with room for their values. From 1971 to 2109 they are of one length."""
    return b"".join(message(2, b"\x09", bytes(8), b"\x10", varint(t * 1000)) for t in times)


def _encode(series: TimeSeries) -> bytes:
    samples = bytearray(_blank_samples(series.times))
    values = array("d", series.values).tobytes()
    for byte in range(8):
        samples[3 + byte :: len(samples) // len(series.times)] = values[byte::8]
    labels = sorted({**series.labels, "__name__": series.metric}.items())
    pairs = (message(1, string(1, name), string(2, value)) for name, value in labels if value)
    return message(1, *pairs, bytes(samples))


def _snappy(data: bytes) -> bytes:
    """A Snappy block of one literal."""
    return varint(len(data)) + b"\xfc" + (len(data) - 1).to_bytes(4, "little") + data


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
        connection = http.client.HTTPConnection(LOOPBACK, self._port.number, PATIENCE_SECONDS)
        with contextlib.closing(connection):
            form = {"Content-Type": "application/x-www-form-urlencoded"}
            connection.request(method, path, body, form)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def write(self, all_series: Iterable[TimeSeries]) -> None:
        """All that one server is given must lie within 45 days."""
        encoded = map(_encode, all_series)
        while batch := b"".join(itertools.islice(encoded, 20)):
            code, text = self.request("POST", "/api/v1/write", _snappy(batch))
            if code != 204:
                raise RuntimeError(f"Prometheus refused samples: {code} {text!r}")


Parameters = dict[str, list[str]]


class Gateway(HttpServer):
    """Stands before Prometheus, as Thanos, Mimir and authenticating proxies do."""

    def __init__(
        self, prometheus: Prometheus, prefix: str = "", pair: KeyPair | None = None
    ) -> None:
        self._prometheus = prometheus
        self._prefix = prefix
        # Sees each request first, and returns True if it has dealt with it.
        self.intercept: Callable[[Exchange, Parameters], bool] = lambda *_: False
        super().__init__(self._answer, pair)

    def __exit__(self, *_: object) -> None:
        self.close()

    def forward(self, exchange: Exchange) -> tuple[int, bytes]:
        path = exchange.path.removeprefix(self._prefix)
        return self._prometheus.request(exchange.command, path, exchange.body)

    def _answer(self, exchange: Exchange) -> None:
        parameters = parse_qs(exchange.body.decode() or exchange.path.partition("?")[2])
        if not exchange.path.startswith(f"{self._prefix}/api/"):
            exchange.reply(404, b"no such path", "text/plain")
        elif not self.intercept(exchange, parameters):
            exchange.reply(*self.forward(exchange))
