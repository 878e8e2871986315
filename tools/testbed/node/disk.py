"""The guest's root file system. Making it mounts nothing, and needs no privileges."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from testbed.node import debian

# Each after those that it needs.
_MODULES = (
    "virtio_ring",
    "virtio",
    "virtio_pci_modern_dev",
    "virtio_pci_legacy_dev",
    "virtio_pci",
    "failover",
    "net_failover",
    "virtio_net",
    "virtio-rng",
    "overlay",
)
_SIZE = "8G"  # the file is sparse


def kernel() -> Path:
    (image,) = debian.unpacked().glob("boot/vmlinuz-*")
    return image


def write(disk: Path, files: Mapping[str, str | Path]) -> None:
    """Holds Debian's files, /init, and `files`: for each path, a text or a file to copy."""
    packages = debian.unpacked()
    modules = {path.stem: path for path in packages.glob("lib/modules/**/*.ko")}
    own = {f"modules/{order:02}-{name}.ko": modules[name] for order, name in enumerate(_MODULES)}
    own["init"] = Path(__file__).with_name("init.sh")

    with tempfile.TemporaryDirectory(dir=disk.parent) as scratch:
        root = Path(scratch, "root")
        unused = shutil.ignore_patterns("boot", "gconv", "modules", "share")
        shutil.copytree(packages, root, symlinks=True, ignore=unused)
        for name, content in {**own, **files}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                shutil.copy(content, root / name)
            else:
                (root / name).write_text(content)
        (root / "init").chmod(0o755)
        subprocess.run(
            ["mkfs.ext4", "-q", "-O", "^has_journal", "-d", root, disk, _SIZE],
            check=True,
            stdout=subprocess.DEVNULL,
            env=os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"},
        )
