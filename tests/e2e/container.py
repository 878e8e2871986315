"""Runs an unpacked image as a container runtime would, with util-linux's unshare."""

import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from emulation import emulator
from testbed.process import LOOPBACK

NOBODY = 65534


class Container:
    """Its program is process 1, with the image's user, a /proc and only the given environment."""

    def __init__(self, root):
        self.root = root
        (root / "proc").mkdir(exist_ok=True)
        self.mount("/dev/urandom", secrets.token_hex(1 << 15))  # a runtime supplies the device
        emulated = []
        if (root / "lib/ld-linux-aarch64.so.1").exists():
            shutil.copy(emulator(), root / "emulator")
            emulated = ["/emulator"]
        unshare = [shutil.which("unshare") or pytest.skip("needs util-linux's unshare")]
        unshare += ["--pid", "--fork", "--kill-child", "--mount-proc"]
        as_root = [f"--setuid={NOBODY}", f"--setgid={NOBODY}"]
        in_user_namespace = [f"--map-user={NOBODY}", f"--map-group={NOBODY}"]
        for way in (as_root, in_user_namespace):
            if subprocess.run([*unshare, *way, "--root=/", "true"]).returncode == 0:
                self._enter = [*unshare, *way, f"--root={root}", *emulated]
                return
        pytest.skip("needs root or user namespaces")

    def mount(self, path, text):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        for relative in (file.relative_to(self.root), *file.relative_to(self.root).parents):
            (self.root / relative).chmod(0o755)

    def run(self, *argv):
        command = [*self._enter, *argv]
        return subprocess.run(command, capture_output=True, text=True, env={}, timeout=60)

    @contextlib.contextmanager
    def running(self, plane, *argv, **env):
        """Gives the process, and the id of the program in it. It must end well on SIGTERM."""
        variables = [f"{name}={value}" for name, value in env.items()]
        outer = plane.spawn("env", "-i", *variables, *self._enter, *argv)
        children = Path(f"/proc/{outer.pid}/task/{outer.pid}/children")
        pid = int(outer.wait_for("the container", children.read_text))
        try:
            yield outer, pid
            os.kill(pid, signal.SIGTERM)
            assert outer.wait() == 0
        finally:
            if outer.running():  # the change of user has undone --kill-child
                os.kill(pid, signal.SIGKILL)
            print(outer.log())


@contextlib.contextmanager
def name_server():
    """Says that every name is loopback. resolv.conf cannot name a port, so it takes 53."""
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        address = "127.53.{}.{}".format(*divmod(os.getpid() % 65000 + 1, 256))
        try:
            server.bind((address, 53))
        except OSError as error:
            pytest.skip(f"cannot serve DNS: {error}")

        def serve():
            while True:
                query, client = server.recvfrom(512)
                if not query:
                    return
                wants_ipv4 = query.endswith(b"\0\1\0\1")
                header = query[:2] + b"\x81\x80\0\1\0" + bytes([wants_ipv4, 0, 0, 0, 0])
                answer = b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4" + socket.inet_aton(LOOPBACK)
                server.sendto(header + query[12:] + answer * wants_ipv4, client)

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield address
        server.sendto(b"", (address, 53))
        thread.join()
