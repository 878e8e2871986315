"""What the testbed's own loopback servers share."""

import contextlib
import socket
import sys
import threading
from collections.abc import Callable
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Any

from testbed.certificates import KeyPair
from testbed.process import LOOPBACK


def hang_up(connection: socket.socket) -> None:
    """Ends a connection that another thread may be blocked on."""
    with contextlib.suppress(OSError):
        # SSLSocket's own shutdown would drop its TLS state under that thread.
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


class TcpServer(ThreadingTCPServer):
    """Calls `serve` for each connection, on its own thread, until closed or its `with` ends."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, serve: Callable[[socket.socket], object], pair: KeyPair | None) -> None:
        super().__init__((LOOPBACK, 0), BaseRequestHandler)
        self._serve = serve
        # May be replaced, for the connections that follow.
        self.tls = pair.server_context() if pair else None
        self.port: int = self.server_address[1]
        self._connections: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.close()

    def drop_connections(self) -> None:
        for connection in self._connections.copy():
            hang_up(connection)

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        self.drop_connections()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with self.tls.wrap_socket(request, server_side=True) if self.tls else request as connection:
            self._connections.add(connection)
            try:
                self._serve(connection)
            finally:
                self._connections.discard(connection)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Clients get killed here all the time.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)
