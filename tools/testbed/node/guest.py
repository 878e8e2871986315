"""The virtual machine, and a shell in it."""

import socket
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from testbed import waiting
from testbed.control_plane import ControlPlane
from testbed.node import disk, network
from testbed.process import LOOPBACK

T = TypeVar("T")

# Emulated code runs many times slower.
PATIENCE_SECONDS = 5 * waiting.PATIENCE_SECONDS

_MEMORY_MIB = 3072
_SHELL_PORT = 2323
_KERNEL_ARGS = (
    "root=/dev/nvme0n1 rootwait rw init=/init console=ttyS0 quiet panic=-1 mitigations=off",
    # On a busy host the kernel would distrust its clock, or give up on its timer while booting.
    "tsc=reliable no_timer_check",
    "log_buf_len=4M",  # each OOM kill writes a hundred lines
    f"guest={network.GUEST} shell_port={_SHELL_PORT}",
)
_EXIT_MARK = "\nexit code: "


class Guest:
    """Boots at once, and is killed with the control plane."""

    def __init__(
        self, plane: ControlPlane, files: Mapping[str, str | Path], ports: Iterable[int]
    ) -> None:
        """`files` go on its disk. `self.ports` has a loopback port for each of its `ports`."""
        network.require_only_loopback()
        image = plane.new_path("disk.img")
        disk.write(image, files)
        self.ports = {number: plane.new_port() for number in (_SHELL_PORT, *ports)}
        forwards = [f"hostfwd=tcp:{own.address}-:{number}" for number, own in self.ports.items()]
        self._qemu = plane.spawn(
            "qemu-system-x86_64",
            *("-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"),
            *("-accel", "tcg", "-cpu", "qemu64", "-smp", "1", "-m", str(_MEMORY_MIB)),
            *("-kernel", disk.kernel(), "-append", " ".join(_KERNEL_ARGS), "-serial", "stdio"),
            *("-drive", f"id=root,file={image},format=raw,if=none,cache=unsafe"),
            *("-device", "nvme,drive=root,serial=root"),
            *("-netdev", ",".join(["user", "id=net", "ipv6=off", *forwards])),
            *("-device", "virtio-net-pci,netdev=net,romfile="),
            *("-device", "virtio-rng-pci"),
        )
        self.wait_for("the guest to boot", self._answers)

    def wait_for(self, what: str, probe: Callable[[], T | None]) -> T:
        """Fails at once, showing the console, if the guest stops."""
        return self._qemu.wait_for(what, probe, PATIENCE_SECONDS)

    def run(self, script: str, seconds: float = PATIENCE_SECONDS) -> str:
        """Runs `script` as root in BusyBox's shell, and returns all its output. Thread-safe."""
        address = (LOOPBACK, self.ports[_SHELL_PORT].number)
        request = f"(set -e\n{script}\n) </dev/null 2>&1; printf '{_EXIT_MARK}%d' $?; exit\n"
        with socket.create_connection(address, seconds) as shell, shell.makefile("rb") as reply:
            shell.sendall(request.encode())
            output, mark, code = reply.read().decode(errors="replace").rpartition(_EXIT_MARK)
        if not mark:
            raise ConnectionError(f"the guest's shell hung up on {script!r}")
        if code != "0":
            raise RuntimeError(f"in the guest, {script!r} exited with {code}: {output}")
        return output

    def _answers(self) -> bool:
        try:
            self.run("true", seconds=2)  # QEMU accepts connections before the guest does
        except OSError:
            return False
        return True
