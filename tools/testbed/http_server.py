"""What the testbed's own loopback servers share."""

import contextlib
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from testbed.certificates import KeyPair
from testbed.process import LOOPBACK


class Exchange(BaseHTTPRequestHandler):
    """One request, and the means to answer it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "HttpServer"

    def do_GET(self) -> None:
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.answer(self)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = do_GET

    def begin(self, code: int, headers: Mapping[str, str]) -> None:
        self.send_response_only(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(
        self,
        code: int,
        body: bytes,
        content_type: str = "application/json",
        headers: Mapping[str, str] | None = None,
    ) -> None:
        framing = {"Content-Type": content_type, "Content-Length": str(len(body))}
        self.begin(code, {**framing, **(headers or {})})
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def hang_up(connection: socket.socket) -> None:
    """Ends a connection that another thread may be blocked on."""
    with contextlib.suppress(OSError):
        # SSLSocket's own shutdown would drop its TLS state under that thread.
        socket.socket.shutdown(connection, socket.SHUT_RDWR)


class HttpServer(ThreadingHTTPServer):
    """Calls `answer` for each request, on the connection's thread, until closed."""

    request_queue_size = 128

    def __init__(self, answer: Callable[[Exchange], None], pair: KeyPair | None = None) -> None:
        super().__init__((LOOPBACK, 0), Exchange)
        self.answer = answer
        # May be replaced, for the connections that follow.
        self.tls = pair.server_context() if pair else None
        self.url = f"{'https' if pair else 'http'}://{LOOPBACK}:{self.server_port}"
        self._connections: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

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
                super().finish_request(connection, client_address)
            finally:
                self._connections.discard(connection)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Clients get killed here all the time.
        if not isinstance(sys.exception(), OSError | ssl.SSLError):
            super().handle_error(request, client_address)
