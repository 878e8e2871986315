"""The program in workload.c, as an image and as a container."""

import hashlib
import io
import json
import os
import subprocess
import tarfile
from pathlib import Path

from testbed.api import Json

IMAGE = "example.invalid/workload:1"


def container(
    *steps: str, name: str = "app", limit: str = "", request: str = "", cpu_limit: str = ""
) -> Json:
    """Takes the `steps` that workload.c lists. `limit` and `request` are for memory."""
    resources = {
        "requests": _given(cpu="10m", memory=request or limit),
        "limits": _given(cpu=cpu_limit, memory=limit),
    }
    return {"name": name, "image": IMAGE, "args": list(steps), "resources": resources}


def write_image(archive: Path) -> None:
    """In the format of `docker save`."""
    layer = _tar({"workload": _compile(archive.with_suffix(".bin"))})
    config = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Entrypoint": ["/workload"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [IMAGE], "Layers": ["layer.tar"]}]
    documents = {"config.json": config, "manifest.json": manifest}
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    archive.write_bytes(_tar(files | {"layer.tar": layer}))


def _given(**amounts: str) -> dict[str, str]:
    return {resource: amount for resource, amount in amounts.items() if amount}


def _compile(program: Path) -> bytes:
    sysroot = Path(os.environ["SNUG_ENV"], "x86_64-conda-linux-gnu/sysroot")
    options = ["-static", "-s", "-O1", "-Wall", "-Werror", "-fuse-ld=lld", f"--sysroot={sysroot}"]
    source = Path(__file__).with_name("workload.c")
    subprocess.run(["clang", *options, source, "-o", program], check=True)
    return program.read_bytes()


def _tar(files: dict[str, bytes]) -> bytes:
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size, info.mode = len(content), 0o755
            archive.addfile(info, io.BytesIO(content))
    return output.getvalue()
