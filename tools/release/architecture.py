"""The processors that a release is for: where each one's libraries are, and its program."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from testbed import ROOT
from testbed.command import CommandError

# Holds the tools and the header-only libraries, whatever the architecture.
ENVIRONMENT = Path(os.environ["SNUG_ENV"])


@dataclass(frozen=True)
class Architecture:
    name: str  # as in an image's platform
    triple: str
    elf_machine: int
    prefix: Path  # where its conda packages are installed
    env_options: tuple[str, ...]  # with which tools/env installs them
    built: Path  # by tools/build
    variable: str  # names a program to take in place of that one

    @property
    def sysroot(self) -> Path:
        return self.prefix / self.triple / "sysroot"

    @property
    def glibc(self) -> Path:
        return self.sysroot / "lib64"

    def given_program(self) -> Path | None:
        path = os.environ.get(self.variable)
        return Path(path).absolute() if path else None

    def prepare(self) -> Path:
        """Installs the libraries, and returns the given program or else builds one."""
        if subprocess.run([ROOT / "tools/env", *self.env_options, "true"]).returncode:
            raise CommandError(f"cannot install the libraries for {self.name}")
        if not (program := self.given_program()):
            if subprocess.run([ROOT / "tools/build", "--arch", self.name]).returncode:
                raise CommandError(f"the build for {self.name} failed")
            return self.built
        with program.open("rb") as file:
            header = file.read(20)
        if header[:4] != b"\x7fELF" or int.from_bytes(header[18:], "little") != self.elf_machine:
            raise CommandError(f"${self.variable} names {program}, which is no {self.name} program")
        return program


AMD64 = Architecture(
    name="amd64",
    triple="x86_64-conda-linux-gnu",
    elf_machine=62,
    prefix=ENVIRONMENT,
    env_options=(),
    built=ROOT / "out/snug",
    variable="SNUG_BINARY",
)
ARM64 = Architecture(
    name="arm64",
    triple="aarch64-conda-linux-gnu",
    elf_machine=183,
    prefix=Path(os.environ["SNUG_ARM64_ENV"]),
    env_options=("--arm64",),
    built=ROOT / "out/arm64/snug",
    variable="SNUG_ARM64_BINARY",
)
ARCHITECTURES = (AMD64, ARM64)
