"""The files of tools/package, used as they would be far from the build."""

import bz2
import hashlib
import os
import shutil

import pytest

from grpcurl import Grpcurl, address_of
from release.archive import File, tar, to_json, under
from release.packages import licence_texts
from release_files import (
    NAME,
    VERSION,
    files_naming_the_environment,
    licensed_components,
    output_of,
    package,
)
from testbed import ROOT


@pytest.fixture(scope="module")
def unpacked(dist, tmp_path_factory):
    directory = tmp_path_factory.mktemp("else where")
    output_of("tar", "-xf", dist / f"{NAME}-linux-amd64.tar.gz", "-C", directory)
    return directory / NAME


def test_two_runs_give_the_same_bytes(dist, tmp_path):
    again = package(tmp_path, cwd="/", umask=0o077)
    listed = output_of("sha256sum", "--check", dist / "SHA256SUMS", cwd=again)
    assert {line.split(":")[0] for line in listed.splitlines()} | {"SHA256SUMS"} == set(
        os.listdir(again)
    )


def test_the_tarball_needs_only_glibc(unpacked):
    assert output_of(unpacked / "bin/snug", "--version", env={}) == f"snug {VERSION}\n"
    assert "status" in output_of(unpacked / "bin/kubectl-snug", "--help", env={})
    programs = [unpacked / "bin/snug", *unpacked.glob("lib/libsnug*")]
    loaded = {
        os.path.realpath(line.split(" => ")[1].rpartition(" (")[0])
        for line in output_of(shutil.which("ldd"), *programs, env={}).splitlines()
        if " => " in line
    }
    bundled = {str(path.resolve()) for path in unpacked.glob("lib/*") if path not in programs}
    assert bundled <= loaded
    glibc = {"libc", "libdl", "libm", "libpthread", "libresolv", "librt"}
    assert {os.path.basename(p).split(".")[0].split("-")[0] for p in loaded - bundled} <= glibc


def test_the_tarball_serves_grpc(plane, unpacked, tmp_path):
    flags = ["--standalone", f"--state-dir={tmp_path}", "--grpc-address=127.0.0.1:0"]
    snug = plane.spawn("env", "-i", unpacked / "bin/snug", "serve", *flags)
    assert Grpcurl(address_of(snug)).health() == "SERVING"
    assert snug.terminate() == 0


def test_the_tarball_has_its_licences_and_no_path_of_the_build(unpacked):
    vendored = {path.parent.name for path in ROOT.glob("third_party/*/README.md")}
    assert licensed_components(unpacked) >= {
        "libcurl",
        "openssl",
        "cpp-httplib",
        "libstdcxx",
        *vendored,
    }
    assert files_naming_the_environment(unpacked) == []


def test_licences_are_fetched_again_into_a_cleaned_package_cache(tmp_path, monkeypatch):
    if not any(map(shutil.which, ("micromamba", "mamba", "conda"))):
        pytest.skip("needs an installer")
    index = {"name": "tiny", "version": "1", "build": "0", "build_number": 0, "depends": []}
    licence = {"COPYING": File(b"Do as you like.")}
    info = {"index.json": File(to_json(index)), "files": File(b"")} | under("licenses", licence)
    archive = tmp_path / "channel/noarch/tiny-1-0.tar.bz2"
    archive.parent.mkdir(parents=True)
    archive.write_bytes(bz2.compress(tar(under("info", info))))
    record = index | {
        "url": archive.as_uri(),
        "md5": hashlib.md5(archive.read_bytes()).hexdigest(),
        "files": [],
        "extracted_package_dir": tmp_path / "cleaned",
    }
    monkeypatch.setenv("CONDA_PKGS_DIRS", str(tmp_path / "cache"))
    assert licence_texts(tmp_path, [record]) == {"tiny": licence}


def test_the_chart_archive_is_complete(dist):
    chart = dist / f"{NAME}-chart.tgz"
    assert "kind: CustomResourceDefinition" in output_of(
        "helm", "template", chart, "--set=crds.install=true"
    )
