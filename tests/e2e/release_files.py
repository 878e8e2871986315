"""Runs tools/package, and the programs that take its files apart."""

import json
import os
import subprocess

from release.architecture import ARCHITECTURES, ARM64
from testbed import ROOT
from testbed.process import without_proxies
from testbed.recommender import snug_binary

VERSION = (ROOT / "VERSION").read_text().strip()
NAME = f"snug-{VERSION}"


def output_of(*argv, env=None, **options):
    env = without_proxies() if env is None else env
    done = subprocess.run(argv, capture_output=True, text=True, env=env, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def package(output, *flags, **options):
    """Builds nothing, so the files are for arm64 too only if $SNUG_ARM64_BINARY is set."""
    programs = {"SNUG_BINARY": snug_binary(), ARM64.variable: ARM64.given_program() or ""}
    env = os.environ | programs
    output_of(ROOT / "tools/package", "--output", output, *flags, env=env, **options)
    return output


def unpack_tarball(dist, architecture, directory):
    output_of("tar", "-xf", dist / f"{NAME}-linux-{architecture}.tar.gz", "-C", directory)
    return directory / NAME


def files_naming_the_environment(tree):
    prefixes = [bytes(architecture.prefix) for architecture in ARCHITECTURES]
    files = (path for path in tree.rglob("*") if path.is_file())
    return [path for path in files if any(prefix in path.read_bytes() for prefix in prefixes)]


def licensed_components(directory):
    """The names in its bill of materials, each of which must have a licence text there."""
    text = (directory / "sbom.cdx.json").read_text()
    assert "://" not in text
    names = {component["name"] for component in json.loads(text)["components"]}
    assert names == set(os.listdir(directory / "licenses"))
    return names
