"""An HTTP/1.1 server on loopback."""

from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any

from testbed.certificates import KeyPair
from testbed.process import LOOPBACK
from testbed.tcp_server import TcpServer


class Exchange(BaseHTTPRequestHandler):
    """One request, and the means to answer it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "HttpServer"

    def do_GET(self) -> None:
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.answer(self)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def prefers(self, content_type: str) -> bool:
        return self.headers.get("Accept", "").startswith(content_type)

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


class HttpServer(TcpServer):
    """Calls `answer` for each request, on the connection's thread."""

    def __init__(self, answer: Callable[[Exchange], None], pair: KeyPair | None = None) -> None:
        self.answer = answer
        super().__init__(lambda connection: Exchange(connection, (LOOPBACK, 0), self), pair)
        self.url = f"{'https' if pair else 'http'}://{LOOPBACK}:{self.port}"
