"""A proxy that stands before Prometheus, as Thanos, Mimir and authenticating proxies do."""

from collections.abc import Callable
from urllib.parse import parse_qs

from testbed.certificates import KeyPair
from testbed.http_server import Exchange, HttpServer
from testbed.prometheus import Prometheus

Parameters = dict[str, list[str]]


class Gateway(HttpServer):
    def __init__(
        self, prometheus: Prometheus, prefix: str = "", pair: KeyPair | None = None
    ) -> None:
        self._prometheus = prometheus
        self._prefix = prefix
        # Sees each request first, and returns True if it has dealt with it.
        self.intercept: Callable[[Exchange, Parameters], bool] = lambda *_: False
        super().__init__(self._answer, pair)

    def forward(self, exchange: Exchange) -> tuple[int, bytes]:
        path = exchange.path.removeprefix(self._prefix)
        return self._prometheus.request(exchange.command, path, exchange.body)

    def _answer(self, exchange: Exchange) -> None:
        parameters = parse_qs(exchange.body.decode() or exchange.path.partition("?")[2])
        if not exchange.path.startswith(f"{self._prefix}/api/"):
            exchange.reply(404, b"no such path", "text/plain")
        elif not self.intercept(exchange, parameters):
            exchange.reply(*self.forward(exchange))
