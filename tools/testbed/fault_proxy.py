"""An HTTPS proxy in front of the API server that spoils the requests it is told to."""

import http.client
import json
import re
import select
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from time import monotonic
from typing import Self

from testbed.api import Json
from testbed.certificates import KeyPair
from testbed.control_plane import ControlPlane
from testbed.http_server import Exchange, HttpServer
from testbed.tcp_server import hang_up

# Answers a request in the API server's place. Its second argument fetches the true reply.
Fault = Callable[[Exchange, Callable[[], http.client.HTTPResponse]], None]


@dataclass
class Rule:
    pattern: str
    fault: Fault
    times: int | None
    hits: list[float] = field(default_factory=list)  # when it applied, on the monotonic clock


class FaultProxy:
    """Speaks HTTP/1.1 and passes bearer tokens on. Give clients `{"server": proxy.url}`."""

    def __init__(self, plane: ControlPlane) -> None:
        self._api = plane.api
        self._lock = threading.Lock()
        self._rules: list[Rule] = []
        self._threads = threading.local()
        self._server = HttpServer(self._answer, plane.serving_pair)
        self.url = self._server.url
        # Each request's "METHOD /path?query", with its time on the monotonic clock.
        self.seen: list[tuple[float, str]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.close()

    @contextmanager
    def injecting(self, pattern: str, fault: Fault, times: int | None = None) -> Iterator[Rule]:
        """Applies `fault` to requests whose "METHOD /path?query" contains the regex `pattern`."""
        rule = Rule(pattern, fault, times)
        with self._lock:
            self._rules.append(rule)
        try:
            yield rule
        finally:
            with self._lock:
                self._rules = [other for other in self._rules if other is not rule]

    def drop_connections(self) -> None:
        """Ends open watches too, so that their next request can meet a fault."""
        self._server.drop_connections()

    def present(self, pair: KeyPair) -> None:
        """Changes the serving certificate, and makes every client meet it."""
        self._server.tls = pair.server_context()
        self.drop_connections()

    def _choose(self, request: str) -> Fault:
        with self._lock:
            self.seen.append((monotonic(), request))
            for rule in self._rules:
                if len(rule.hits) != rule.times and re.search(rule.pattern, request):
                    rule.hits.append(monotonic())
                    return rule.fault
        return relay

    def _answer(self, exchange: Exchange) -> None:
        # One connection to the server for each from a client, so a thread's end closes it.
        if not hasattr(self._threads, "backend"):
            self._threads.backend = self._api.connect(timeout=None)
        backend: http.client.HTTPSConnection = self._threads.backend

        def fetch() -> http.client.HTTPResponse:
            dropped = ("host", "accept-encoding", "expect")
            headers = {k: v for k, v in exchange.headers.items() if k.lower() not in dropped}
            backend.request(exchange.command, exchange.path, exchange.body or None, headers)
            return backend.getresponse()

        try:
            self._choose(f"{exchange.command} {exchange.path}")(exchange, fetch)
        except (OSError, http.client.HTTPException):
            exchange.close_connection = True
        if exchange.close_connection:
            backend.close()


def relay(exchange: Exchange, fetch: Callable[[], http.client.HTTPResponse]) -> None:
    """No fault: passes the reply on as it arrives."""
    with closing(fetch()) as reply:
        kept = {k: v for k, v in reply.getheaders() if k in ("Content-Type", "Retry-After")}
        exchange.begin(reply.status, kept | {"Transfer-Encoding": "chunked"})
        while chunk := reply.read1(1 << 16):
            exchange.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        exchange.wfile.write(b"0\r\n\r\n")


def _status(code: int) -> Json:
    reason = "Expired" if code == HTTPStatus.GONE else HTTPStatus(code).phrase.replace(" ", "")
    failure = {"status": "Failure", "code": code, "reason": reason, "message": "injected fault"}
    return {"apiVersion": "v1", "kind": "Status", **failure}


def refuse(code: int, retry_after: int | None = None) -> Fault:
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    body = json.dumps(_status(code)).encode()
    return lambda exchange, _: exchange.reply(code, body, headers=headers)


def answer_with(body: bytes, content_type: str = "application/json") -> Fault:
    """A 200 with this body."""
    return lambda exchange, _: exchange.reply(200, body, content_type)


def watch_error(code: int) -> Fault:
    """A watch that opens well, and then reports an error as an event."""
    return answer_with(json.dumps({"type": "ERROR", "object": _status(code)}).encode() + b"\n")


def cut_short(exchange: Exchange, fetch: Callable[[], http.client.HTTPResponse]) -> None:
    """Half of the true reply, then the connection breaks. Not for watches."""
    reply = fetch()
    body = reply.read()
    content_type = reply.getheader("Content-Type", "")
    exchange.begin(reply.status, {"Content-Type": content_type, "Content-Length": str(len(body))})
    exchange.wfile.write(body[: len(body) // 2])
    exchange.close_connection = True


def truncate(exchange: Exchange, fetch: Callable[[], http.client.HTTPResponse]) -> None:
    """Half of the true reply, framed as if it were whole. Not for watches."""
    reply = fetch()
    body = reply.read()
    exchange.reply(reply.status, body[: len(body) // 2], reply.getheader("Content-Type", ""))


def lose_reply(exchange: Exchange, fetch: Callable[[], http.client.HTTPResponse]) -> None:
    """The request takes effect, but the connection breaks before any reply."""
    fetch().read()
    hang_up(exchange.connection)
    exchange.close_connection = True


def stay_silent(exchange: Exchange, _: Callable[[], http.client.HTTPResponse]) -> None:
    """No reply, until the client gives up."""
    select.select([exchange.connection], [], [])
    exchange.close_connection = True
