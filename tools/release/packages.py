"""The conda packages of an environment, as its installer recorded them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from release.archive import File, Tree, read_tree
from testbed.command import CommandError

Record = dict[str, Any]


def installed(prefix: Path) -> dict[str, Record]:
    """By name."""
    records = (json.loads(path.read_bytes()) for path in prefix.glob("conda-meta/*.json"))
    return {record["name"]: record for record in records}


def licence_texts(prefix: Path, records: list[Record]) -> dict[str, Tree]:
    """By package name. Most are only in the package cache, which is refilled if it was cleaned."""
    gone = [record for record in records if not (_unpacked(record) / "info/index.json").exists()]
    fetched = _fetch_again(gone) if gone else {}
    result = {}
    for record in records:
        name = record["name"]
        texts = read_tree(_unpacked(fetched.get(name, record)) / "info/licenses")
        for path in record["files"]:
            if "share/licenses/" in path:
                texts[Path(path).name] = File((prefix / path).read_bytes())
        if not texts:
            raise CommandError(f"the package {name} has no licence file, so it cannot be shipped")
        result[name] = texts
    return result


def _unpacked(record: Record) -> Path:
    return Path(record["extracted_package_dir"])


def _fetch_again(records: list[Record]) -> dict[str, Record]:
    """Installs the very same builds in a scratch environment. Returns their records there."""
    lack = f"the package cache has lost the licences of {len(records)} packages"
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not installer:
        raise CommandError(f"{lack}; put micromamba, mamba or conda on PATH to have them fetched")
    print(f"tools/package: {lack}; fetching them", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        listing, prefix = Path(scratch, "packages.txt"), Path(scratch, "env")
        listing.write_text("@EXPLICIT\n" + "".join(f"{r['url']}#{r['md5']}\n" for r in records))
        command = [
            installer,
            "create",
            "--yes",
            "--quiet",
            f"--prefix={prefix}",
            f"--file={listing}",
        ]
        unlisted = {"CONDA_REGISTER_ENVS": "false", "MAMBA_REGISTER_ENVS": "false"}
        if subprocess.run(command, stdout=sys.stderr, env=os.environ | unlisted).returncode:
            raise CommandError(f"{lack}, and {Path(installer).name} could not fetch them")
        return installed(prefix)
