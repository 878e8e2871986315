"""An HTTP, HTTPS or SOCKS5 proxy to the API server alone. Clients keep their TLS and HTTP/2."""

import base64
import http.client
import io
import select
import socket
import threading
from typing import Literal
from urllib.parse import quote

from testbed.certificates import KeyPair
from testbed.control_plane import ControlPlane
from testbed.process import LOOPBACK
from testbed.tcp_server import TcpServer

USER = "snug"
PASSWORD = "hush@word"


class Tunnel(TcpServer):
    """Give clients `{"proxy-url": tunnel.url}`, which holds the password that it demands."""

    def __init__(
        self,
        plane: ControlPlane,
        scheme: Literal["http", "https", "socks5"] = "http",
        pair: KeyPair | None = None,
    ) -> None:
        """For https it presents `pair`, or else the API server's certificate."""
        self._target = plane.port
        self._admits = self._admits_socks if scheme == "socks5" else self._admits_connect
        self._silenced: list[threading.Event] = []
        super().__init__(self._relay, (pair or plane.serving_pair) if scheme == "https" else None)
        self.url = f"{scheme}://{USER}:{quote(PASSWORD)}@{LOOPBACK}:{self.port}"

    def connections(self) -> int:
        """How many it has ever let through."""
        return len(self._silenced)

    def go_half_open(self) -> None:
        """Today's connections stay open but carry nothing, as after a NAT forgets them."""
        for silenced in self._silenced:
            silenced.set()

    def _admits_connect(self, sent: io.BufferedIOBase, client: socket.socket) -> bool:
        asked = sent.readline().decode().split()[:2]
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        known = http.client.parse_headers(sent)["Proxy-Authorization"] == f"Basic {login}"
        allowed = known and asked == ["CONNECT", self._target.address]
        client.sendall(b"HTTP/1.1 %s\r\n\r\n" % (b"200 OK" if allowed else b"403 Forbidden"))
        return allowed

    def _admits_socks(self, sent: io.BufferedIOBase, client: socket.socket) -> bool:
        """RFC 1928, with the login of RFC 1929."""

        def counted() -> bytes:
            return sent.read(int.from_bytes(sent.read(1)))

        if sent.read(1) != b"\5" or b"\2" not in counted():
            return False
        client.sendall(b"\5\2")
        if (sent.read(1), counted(), counted()) != (b"\1", USER.encode(), PASSWORD.encode()):
            return False
        client.sendall(b"\1\0")
        connect_to_ipv4 = b"\5\1\0\1" + socket.inet_aton(LOOPBACK) + self._target.number.to_bytes(2)
        if sent.read(len(connect_to_ipv4)) != connect_to_ipv4:
            return False
        client.sendall(b"\5\0\0\1" + bytes(6))
        return True

    def _relay(self, client: socket.socket) -> None:
        # A client awaits each answer, so nothing is left in the buffer.
        with client.makefile("rb") as sent:
            if not self._admits(sent, client):
                return
        silenced = threading.Event()
        self._silenced.append(silenced)
        with socket.create_connection((LOOPBACK, self._target.number)) as server:
            peers = {client: server, server: client}
            for peer in peers:
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for source in select.select(list(peers), [], [])[0]:
                    data = source.recv(1 << 16)
                    if not data:
                        return
                    if not silenced.is_set():
                        peers[source].sendall(data)
