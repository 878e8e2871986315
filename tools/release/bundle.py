"""The program with the shared libraries that it needs, cut loose from the environment."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from release.architecture import Architecture
from release.archive import File, Link, Tree, under
from testbed.command import CommandError

# Libraries look for settings and plugins under the environment's path. It is replaced by one that
# only root could create.
_NOWHERE = b"/nonexistent"
# glibc opens these by name when it resolves a host.
_RESOLVERS = ("libnss_dns.so.2", "libnss_files.so.2")
# Like Snug itself, these work without ICU's data; see empty_icu_data.c.
_NEED_NO_ICU_DATA = {"libicuuc", "libpsl"}


@dataclass(frozen=True)
class Bundle:
    files: Tree  # bin/ and lib/; these run on any glibc from 2.28
    glibc: Tree  # lib/, for a root that has none
    origins: list[Path]  # of the libraries in `files`


def make(program: Path, architecture: Architecture) -> Bundle:
    """Shared objects beside `program` are its own modules, which it opens by name."""
    prefix = architecture.prefix
    modules = sorted(program.parent.glob("*.so"))
    needs = _needs([program, *modules], architecture)
    libraries = {path.name: path for path in needs if path.parent == prefix / "lib"}
    glibc = {path.name: path for path in needs if path.parent == architecture.glibc}
    own = {"bin/snug": program} | {f"lib/{module.name}": module for module in modules}

    files = _relocated(own, prefix) | under("lib", _relocated(libraries, prefix))
    files["bin/kubectl-snug"] = files["bin/kubectl_complete-snug"] = Link("snug")
    icu_users = {name for name, path in libraries.items() if "libicu" in " ".join(needs[path])}
    if {name.split(".")[0] for name in icu_users} <= _NEED_NO_ICU_DATA:
        for name in libraries:
            if name.startswith("libicudata."):
                files[f"lib/{name}"] = _empty_icu_data(name, architecture)
    return Bundle(files, under("lib", _relocated(glibc, prefix)), list(libraries.values()))


def _run(*argv: str | Path) -> str:
    result = subprocess.run(argv, capture_output=True, text=True)
    if result.returncode != 0:
        raise CommandError(f"{argv[0]} failed: {result.stderr.strip()}")
    return result.stdout


def _needs(roots: Iterable[Path], architecture: Architecture) -> dict[Path, list[str]]:
    """For `roots`, the resolvers and all that they load: the libraries that each one names."""
    needs: dict[Path, list[str]] = {}
    folders = (architecture.glibc, architecture.prefix / "lib")
    waiting = [*roots, *(architecture.glibc / name for name in _RESOLVERS)]
    while waiting:
        if (path := waiting.pop()) in needs:
            continue
        needs[path] = _run("patchelf", "--print-needed", path).split()
        for name in needs[path]:
            found = [folder / name for folder in folders if (folder / name).exists()]
            if not found:
                raise CommandError(f"{path} needs {name}, which the environment lacks")
            waiting.append(found[0])
    return needs


def _relocated(sources: dict[str, Path], prefix: Path) -> Tree:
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
        return {
            name: File(_scrub(copy.read_bytes(), bytes(prefix)), 0o755)
            for name, copy in copies.items()
        }


def _scrub(content: bytes, prefix: bytes) -> bytes:
    """Rewrites the C strings that hold the environment's path, moving nothing else."""
    return re.sub(
        re.escape(prefix) + rb"[^\0]*",
        lambda string: string[0].replace(prefix, _NOWHERE).ljust(len(string[0]), b"\0"),
        content,
    )


def _empty_icu_data(name: str, architecture: Architecture) -> File:
    source = Path(__file__).with_name("empty_icu_data.c")
    flags = [f"--target={architecture.triple}", f"--sysroot={architecture.sysroot}"]
    flags += [f"-isystem{architecture.prefix}/include"]
    with tempfile.TemporaryDirectory() as scratch:
        code, library = Path(scratch, "data.o"), Path(scratch, name)
        _run("clang", *flags, "-c", "-fPIC", source, "-o", code)
        _run("ld.lld", "-shared", "--strip-all", "-soname", name, code, "-o", library)
        return File(library.read_bytes(), 0o755)
