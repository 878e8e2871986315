"""File trees in memory, and tar archives of them that depend on nothing but their contents."""

import gzip
import hashlib
import io
import json
import tarfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple


class File(NamedTuple):
    content: bytes
    mode: int = 0o644


class Link(NamedTuple):
    target: str


# By relative path. Directories are implied.
Tree = dict[str, File | Link]


def under(directory: str, tree: Tree) -> Tree:
    return {f"{directory}/{path}": entry for path, entry in tree.items()}


def read_tree(directory: Path) -> Tree:
    """Links are read as the files that they lead to."""
    files = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): File(path.read_bytes()) for path in files}


def tar(tree: Tree) -> bytes:
    """Sorted, owned by root and dated 1970."""
    directories = {str(parent) for path in tree for parent in PurePosixPath(path).parents[:-1]}
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for path in sorted(directories | tree.keys()):
            info, content = tarfile.TarInfo(path), b""
            match tree.get(path):
                case File(content, mode):
                    info.size, info.mode = len(content), mode
                case Link(target):
                    info.type, info.mode, info.linkname = tarfile.SYMTYPE, 0o777, target
                case None:
                    info.type, info.mode = tarfile.DIRTYPE, 0o755
            archive.addfile(info, io.BytesIO(content))
    return output.getvalue()


def compress(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=6, mtime=0)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def to_json(value: object) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"
