"""An HTTP CONNECT proxy to the API server alone. Clients keep their TLS and HTTP/2."""

import select
import socket
import threading
from typing import Self

from testbed.control_plane import ControlPlane
from testbed.http_server import Exchange, HttpServer
from testbed.process import LOOPBACK


class Tunnel:
    """Give clients `{"proxy-url": tunnel.url}`."""

    def __init__(self, plane: ControlPlane) -> None:
        self._port = plane.port
        self._silenced: list[threading.Event] = []
        self._server = HttpServer(self._answer)
        self.url = self._server.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.close()

    def connections(self) -> int:
        """How many were ever made."""
        return len(self._silenced)

    def go_half_open(self) -> None:
        """Today's connections stay open but carry nothing, as after a NAT forgets them."""
        for silenced in self._silenced:
            silenced.set()

    def _answer(self, exchange: Exchange) -> None:
        exchange.close_connection = True
        if (exchange.command, exchange.path) != ("CONNECT", self._port.address):
            exchange.reply(403, b"this proxy leads to the API server only", "text/plain")
            return
        silenced = threading.Event()
        self._silenced.append(silenced)
        with socket.create_connection((LOOPBACK, self._port.number)) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            exchange.begin(200, {})
            peers = {exchange.connection: server, server: exchange.connection}
            while True:
                for source in select.select(list(peers), [], [])[0]:
                    data = source.recv(1 << 16)
                    if not data:
                        return
                    if not silenced.is_set():
                        peers[source].sendall(data)
