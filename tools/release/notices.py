"""Whose work a release holds: licence texts, and a CycloneDX bill of materials."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from release.architecture import ENVIRONMENT
from release.archive import File, Tree, read_tree, to_json, under
from release.packages import Record, installed, licence_texts
from testbed import ROOT
from testbed.command import CommandError

# Libraries that are compiled into the program, each by one of its headers.
_HEADER_ONLY = ("boost/beast.hpp", "httplib.h", "nlohmann/json.hpp")

_LICENCE_NAMES = {"Apache License 2.0": "Apache-2.0", "MIT": "MIT", "ISC": "ISC"}
_HAS_THE_GPL = "readline"


@dataclass(frozen=True)
class Component:
    name: str
    version: str
    licence: str
    texts: Tree
    details: dict[str, object]  # more fields of its CycloneDX entry


def packages_of(prefix: Path, files: Iterable[Path]) -> list[Component]:
    """The conda packages that installed `files` in the environment at `prefix`."""
    wanted = {str(path.resolve().relative_to(prefix.resolve())) for path in files}
    records = installed(prefix).values()
    owners = [record for record in records if not wanted.isdisjoint(record["files"])]
    if strays := wanted.difference(*(record["files"] for record in owners)):
        raise CommandError(f"no package of the environment installed {min(strays)}")
    texts = licence_texts(prefix, owners)
    return [_package(record, texts[record["name"]]) for record in owners]


def compiled_in() -> list[Component]:
    """What is inside the program itself, on every architecture."""
    headers = [ENVIRONMENT / "include" / header for header in _HEADER_ONLY]
    return packages_of(ENVIRONMENT, headers) + _vendored()


def _vendored() -> list[Component]:
    """The folders of third_party/. Each has a README.md that names its licence and any version."""
    components = []
    for directory in sorted(path for path in (ROOT / "third_party").iterdir() if path.is_dir()):
        texts = read_tree(directory)
        texts = {name: texts[name] for name in texts if re.match("README|LICEN|NOTICE", name)}
        readme = (directory / "README.md").read_text()
        version = re.search(r"\d+\.\d+\.\d+", readme)
        licence = re.search(rf"\b({'|'.join(_LICENCE_NAMES)})\b", readme)
        if not licence:
            raise CommandError(
                f"{directory}/README.md must name one of: {', '.join(_LICENCE_NAMES)}"
            )
        components.append(
            Component(
                directory.name, version[0] if version else "", _LICENCE_NAMES[licence[0]], texts, {}
            )
        )
    return components


def documents(version: str, components: list[Component]) -> Tree:
    """LICENSE, licenses/NAME/ and sbom.cdx.json."""
    tree: Tree = {
        "LICENSE": File((ROOT / "LICENSE").read_bytes()),
        "sbom.cdx.json": File(bill_of_materials(version, components)),
    }
    for component in components:
        tree |= under(f"licenses/{component.name}", component.texts)
    return tree


def bill_of_materials(version: str, components: list[Component]) -> bytes:
    snug = Component("snug", version, "Apache-2.0", {}, {"type": "application"})
    return to_json(
        {
            "bomFormat": "CycloneDX",
            "specVersion": "1.5",
            "version": 1,
            "metadata": {"component": _entry(snug)},
            "components": [_entry(c) for c in sorted(components, key=lambda c: c.name)],
        }
    )


def _entry(component: Component) -> dict[str, object]:
    # glibc's package says "WITH exceptions", which is no SPDX expression.
    spdx = "WITH exceptions" not in component.licence
    licence = (
        {"expression": component.licence} if spdx else {"license": {"name": component.licence}}
    )
    version = {"version": component.version} if component.version else {}
    return {
        "type": "library",
        "name": component.name,
        **version,
        "licenses": [licence],
        **component.details,
    }


@cache
def _gpl() -> Tree:
    return licence_texts(ENVIRONMENT, [installed(ENVIRONMENT)[_HAS_THE_GPL]])[_HAS_THE_GPL]


def _package(record: Record, texts: Tree) -> Component:
    name, version = record["name"], record["version"]
    # GCC's libraries come with the exception, but not with the GPL itself.
    own = texts | (_gpl() if "GCC-exception" in record["license"] else {})
    qualifiers = f"build={record['build']}&channel=conda-forge&subdir={record['subdir']}"
    details: dict[str, object] = {
        "purl": f"pkg:conda/{name}@{version}?{qualifiers}",
        "hashes": [{"alg": "SHA-256", "content": record["sha256"]}],
    }
    known_as = "glibc" if name.startswith("sysroot_") else name
    return Component(known_as, version, record["license"], own, details)
