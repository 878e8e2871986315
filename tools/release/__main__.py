"""Writes tarballs, a container image, the Helm chart, a bill of materials and their checksums.

It builds and packages Snug for amd64 and arm64. If $SNUG_BINARY (amd64) or $SNUG_ARM64_BINARY is
set, it packages just the programs that they name, with no build.
"""

import argparse
from pathlib import Path

from release import bundle, image, notices
from release.architecture import ARCHITECTURES, Architecture
from release.archive import Tree, compress, read_tree, sha256, tar, under
from testbed import ROOT, command


def release_files(programs: dict[Architecture, Path]) -> dict[str, bytes]:
    version = (ROOT / "VERSION").read_text().strip()
    name = f"snug-{version}"
    compiled_in = notices.compiled_in()
    files: dict[str, bytes] = {}
    roots: dict[str, Tree] = {}
    in_any_image: list[notices.Component] = []
    for architecture, program in programs.items():
        bundled = bundle.make(program, architecture)
        system = [architecture.glibc / "libc.so.6", image.ca_roots(architecture)]
        in_tarball = notices.packages_of(architecture.prefix, bundled.origins) + compiled_in
        in_image = in_tarball + notices.packages_of(architecture.prefix, system)
        in_any_image += [component for component in in_image if component not in in_any_image]

        tarball = bundled.files | notices.documents(version, in_tarball)
        files[f"{name}-linux-{architecture.name}.tar.gz"] = compress(tar(under(name, tarball)))
        documents = under("usr/share/doc/snug", notices.documents(version, in_image))
        roots[architecture.name] = image.root(bundled, architecture) | documents
    files |= {
        f"{name}-image.tar": image.archive(roots, version),
        f"{name}-chart.tgz": compress(tar(under("snug", read_tree(ROOT / "deploy/chart")))),
        f"{name}.cdx.json": notices.bill_of_materials(version, in_any_image),
    }
    sums = "".join(f"{sha256(files[file])}  {file}\n" for file in sorted(files))
    return files | {"SHA256SUMS": sums.encode()}


def chosen(names: list[str] | None) -> list[Architecture]:
    if names:
        return [each for each in ARCHITECTURES if each.name in names]
    return [each for each in ARCHITECTURES if each.given_program()] or list(ARCHITECTURES)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/package", description=__doc__)
    parser.add_argument(
        "--output", type=Path, default=ROOT / "out/dist", metavar="DIR", help="default: out/dist"
    )
    parser.add_argument(
        "--arch",
        action="append",
        choices=[each.name for each in ARCHITECTURES],
        help="package only this architecture; may be repeated",
    )
    arguments = parser.parse_args()
    output: Path = arguments.output
    files = release_files({each: each.prepare() for each in chosen(arguments.arch)})
    output.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (output / name).write_bytes(content)
        print(f"{len(content) / 1e6:6.1f} MB  {output / name}")


command.run("tools/package", main)
