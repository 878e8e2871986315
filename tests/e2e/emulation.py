"""Runs arm64 programs with QEMU's user-mode emulator, for the tests that have one to run."""

import os
import shutil
from pathlib import Path

import pytest

from release.architecture import ARM64

needs_arm64 = pytest.mark.skipif(
    not ARM64.given_program(), reason=f"needs ${ARM64.variable}; see tools/test arm64"
)
EACH_ARCHITECTURE = ["amd64", pytest.param("arm64", marks=needs_arm64)]
# Those that the `dist` fixture holds.
PACKAGED = ["amd64", "arm64"] if ARM64.given_program() else ["amd64"]


def emulator() -> str:
    """Linked statically, so that it also runs inside an image."""
    found = shutil.which("qemu-aarch64-static")
    return found or pytest.fail("needs qemu-aarch64-static, from Debian's qemu-user-static")


def command_for(architecture: str, program: Path) -> list[str]:
    """An emulated program finds nothing of its machine's but glibc."""
    emulated = [emulator(), "-L", os.fspath(ARM64.sysroot)] if architecture == "arm64" else []
    return [*emulated, os.fspath(program)]
