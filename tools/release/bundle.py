"""The program with the shared libraries that it needs, cut loose from the environment."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from release.archive import File, Link, Tree, under
from testbed.command import CommandError

ENVIRONMENT = Path(os.environ["SNUG_ENV"])
GLIBC = ENVIRONMENT / "x86_64-conda-linux-gnu/sysroot/lib64"

# Libraries look for settings and plugins under the environment's path. It is replaced by one that
# only root could create.
_NOWHERE = b"/nonexistent"
# glibc opens these by name when it resolves a host.
_RESOLVERS = ("libnss_dns.so.2", "libnss_files.so.2")


@dataclass(frozen=True)
class Bundle:
    files: Tree  # bin/ and lib/; these run on any glibc from 2.28
    glibc: Tree  # lib/, for a root that has none
    origins: list[Path]  # of the libraries in `files`


def make(program: Path) -> Bundle:
    """Shared objects beside `program` are its own modules, which it opens by name."""
    modules = sorted(program.parent.glob("*.so"))
    needs = _needs([program, *modules])
    libraries = {path.name: path for path in needs if path.parent == ENVIRONMENT / "lib"}
    glibc = {path.name: path for path in needs if path.parent == GLIBC}
    own = {"bin/snug": program} | {f"lib/{module.name}": module for module in modules}

    files = _relocated(own) | under("lib", _relocated(libraries))
    files["bin/kubectl-snug"] = files["bin/kubectl_complete-snug"] = Link("snug")
    icu_users = {path.name.split(".")[0] for path in needs if "libicu" in " ".join(needs[path])}
    if icu_users <= {"libicuuc", "libpsl", "snug", "libsnug_grpc"}:  # none of these needs data
        (name,) = (name for name in libraries if name.startswith("libicudata."))
        files[f"lib/{name}"] = _empty_icu_data(name)
    return Bundle(files, under("lib", _relocated(glibc)), list(libraries.values()))


def _run(*argv: str | Path) -> str:
    result = subprocess.run(argv, capture_output=True, text=True)
    if result.returncode != 0:
        raise CommandError(f"{argv[0]} failed: {result.stderr.strip()}")
    return result.stdout


def _needs(roots: Iterable[Path]) -> dict[Path, list[str]]:
    """For `roots`, the resolvers and all that they load: the libraries that each one names."""
    needs: dict[Path, list[str]] = {}
    waiting = [*roots, *(GLIBC / name for name in _RESOLVERS)]
    while waiting:
        if (path := waiting.pop()) in needs:
            continue
        needs[path] = _run("patchelf", "--print-needed", path).split()
        for name in needs[path]:
            found = [d / name for d in (GLIBC, ENVIRONMENT / "lib") if (d / name).exists()]
            if not found:
                raise CommandError(f"{path} needs {name}, which the environment lacks")
            waiting.append(found[0])
    return needs


def _relocated(sources: dict[str, Path]) -> Tree:
    """Stripped copies that look for libraries only in their own tree's lib/."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = {name: Path(scratch, Path(name).name) for name in sources}
        for name, copy in copies.items():
            shutil.copyfile(sources[name], copy)
        _run("llvm-strip", "--strip-unneeded", *copies.values())
        for copy in copies.values():
            search_path = _run("patchelf", "--print-rpath", copy).strip()
            if search_path not in ("", "$ORIGIN", "$ORIGIN/", "$ORIGIN/."):
                # Unlike RUNPATH, RPATH comes before a user's LD_LIBRARY_PATH.
                _run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", copy)
        return {name: File(_scrub(copy.read_bytes()), 0o755) for name, copy in copies.items()}


def _scrub(content: bytes) -> bytes:
    """Rewrites the C strings that hold the environment's path, moving nothing else."""
    prefix = bytes(ENVIRONMENT)
    return re.sub(
        re.escape(prefix) + rb"[^\0]*",
        lambda string: string[0].replace(prefix, _NOWHERE).ljust(len(string[0]), b"\0"),
        content,
    )


def _empty_icu_data(name: str) -> File:
    source = Path(__file__).with_name("empty_icu_data.c")
    with tempfile.TemporaryDirectory() as scratch:
        code, library = Path(scratch, "data.o"), Path(scratch, name)
        _run("clang", "-c", "-fPIC", "-isystem", ENVIRONMENT / "include", source, "-o", code)
        _run("ld.lld", "-shared", "--strip-all", "-soname", name, code, "-o", library)
        return File(library.read_bytes(), 0o755)
