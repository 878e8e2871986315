"""A throwaway certificate authority."""

import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

from testbed.process import LOOPBACK


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context


class Authority:
    """Keeps its own files and those that it issues in `directory`, which it creates."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True)
        self._directory = directory
        self._count = 0
        self._root = self._create(f"/CN=Snug testbed {directory.name}", [])
        self.certificate = self._root.certificate

    def server(self, alias: str = "") -> KeyPair:
        """A certificate for loopback, and for the IP address `alias` if there is one."""
        names = f"IP:{LOOPBACK},DNS:localhost" + (f",IP:{alias}" if alias else "")
        return self._issue("/CN=localhost", f"subjectAltName={names}")

    def client(self, user: str) -> KeyPair:
        return self._issue(f"/CN={user}", "extendedKeyUsage=clientAuth")

    def _issue(self, subject: str, extension: str) -> KeyPair:
        signer = ["-CA", str(self._root.certificate), "-CAkey", str(self._root.key)]
        leaf = ["-addext", "basicConstraints=critical,CA:FALSE", "-addext", extension]
        return self._create(subject, signer + leaf)

    def _create(self, subject: str, options: list[str]) -> KeyPair:
        self._count += 1
        stem = self._directory / str(self._count)
        pair = KeyPair(stem.with_suffix(".crt"), stem.with_suffix(".key"))
        command = ["openssl", "req", "-x509", "-nodes", "-days", "30", "-subj", subject]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-keyout", str(pair.key), "-out", str(pair.certificate)]
        subprocess.run(command + options, check=True, capture_output=True)
        return pair
