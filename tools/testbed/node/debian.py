"""The guest's kernel and programs, unpacked from Debian's packages and never installed.

Run as a module, it downloads them unless they are in the cache.
"""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from testbed import command

_KERNEL = "linux-image-cloud-amd64"  # has NVMe and ext4 built in, so it needs no initrd
_PACKAGES = (
    "busybox-static",
    "containerd",
    "libblkid1",
    "libc6",
    "libmount1",
    "libpcre2-8-0",
    "libseccomp2",
    "libselinux1",
    "libsmartcols1",
    "mount",  # the kubelet passes options that BusyBox's lacks
    "runc",
)


def unpacked() -> Path:
    """Where their files are, once downloaded."""
    names = hashlib.sha256(" ".join([_KERNEL, *_PACKAGES]).encode()).hexdigest()
    return Path(os.environ["SNUG_CACHE"], f"node-{names[:12]}")


def download() -> None:
    destination = unpacked()
    with destination.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if destination.exists():
            return
        if not shutil.which("apt-get"):
            raise command.CommandError("the node is made of Debian 12's packages; found no apt-get")
        with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
            _run("apt-get", "download", _kernel_package(), *_PACKAGES, cwd=scratch)
            for package in Path(scratch).glob("*.deb"):
                _run("dpkg-deb", "--extract", package, "root", cwd=scratch)
            Path(scratch, "root").rename(destination)


def _kernel_package() -> str:
    if found := re.search(r"Depends: (linux-image-\S+)", _run("apt-cache", "depends", _KERNEL)):
        return found[1]
    raise command.CommandError(f"apt does not know {_KERNEL}; the node needs Debian 12's packages")


def _run(*argv: str | Path, cwd: str | None = None) -> str:
    env = os.environ | {"LC_ALL": "C"}
    done = subprocess.run(argv, capture_output=True, text=True, cwd=cwd, env=env)
    if done.returncode:
        raise command.CommandError(f"{argv[0]} failed: {done.stderr.strip()}")
    return done.stdout


if __name__ == "__main__":
    command.run("tools/test node", download)
