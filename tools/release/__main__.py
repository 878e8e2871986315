"""Writes a tarball, a container image, the Helm chart, a bill of materials and their checksums.

It packages out/snug, which it builds first, or else $SNUG_BINARY.
"""

import argparse
from pathlib import Path

from release import bundle, image, notices
from release.archive import compress, read_tree, sha256, tar, under
from testbed import ROOT, command
from testbed.recommender import snug_binary


def release_files(program: Path) -> dict[str, bytes]:
    version = (ROOT / "VERSION").read_text().strip()
    name = f"snug-{version}"
    bundled = bundle.make(program)
    in_tarball = notices.packages_of(bundled.origins + notices.COMPILED_IN) + notices.vendored()
    in_image = in_tarball + notices.packages_of([bundle.GLIBC / "libc.so.6", image.CA_ROOTS])

    tarball = bundled.files | notices.documents(version, in_tarball)
    root = image.root(bundled) | under("usr/share/doc/snug", notices.documents(version, in_image))
    files = {
        f"{name}-linux-amd64.tar.gz": compress(tar(under(name, tarball))),
        f"{name}-image.tar": image.archive(root, version),
        f"{name}-chart.tgz": compress(tar(under("snug", read_tree(ROOT / "deploy/chart")))),
        f"{name}.cdx.json": notices.bill_of_materials(version, in_image),
    }
    sums = "".join(f"{sha256(files[file])}  {file}\n" for file in sorted(files))
    return files | {"SHA256SUMS": sums.encode()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/package", description=__doc__)
    parser.add_argument(
        "--output", type=Path, default=ROOT / "out/dist", metavar="DIR", help="default: out/dist"
    )
    output: Path = parser.parse_args().output
    command.build_snug()
    files = release_files(snug_binary())
    output.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (output / name).write_bytes(content)
        print(f"{len(content) / 1e6:6.1f} MB  {output / name}")


command.run("tools/package", main)
