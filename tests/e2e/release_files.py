"""Runs tools/package, and the programs that take its files apart."""

import json
import os
import subprocess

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


def package(output, **options):
    env = os.environ | {"SNUG_BINARY": str(snug_binary())}
    output_of(ROOT / "tools/package", "--output", output, env=env, **options)
    return output


def files_naming_the_environment(tree):
    files = (path for path in tree.rglob("*") if path.is_file())
    return [path for path in files if os.environb[b"SNUG_ENV"] in path.read_bytes()]


def licensed_components(directory):
    """The names in its bill of materials, each of which must have a licence text there."""
    text = (directory / "sbom.cdx.json").read_text()
    assert "://" not in text
    names = {component["name"] for component in json.loads(text)["components"]}
    assert names == set(os.listdir(directory / "licenses"))
    return names
