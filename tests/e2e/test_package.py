"""The files of tools/package, used as they would be far from the build."""

import bz2
import hashlib
import json
import os
import shutil
import subprocess

import pytest

from emulation import EACH_ARCHITECTURE, PACKAGED, command_for
from grpcurl import Grpcurl, address_of
from release.architecture import ARM64
from release.archive import File, tar, to_json, under
from release.packages import licence_texts
from release_files import (
    NAME,
    VERSION,
    files_naming_the_environment,
    licensed_components,
    output_of,
    package,
    unpack_tarball,
)
from testbed import ROOT
from testbed.recommender import snug_binary


@pytest.fixture(scope="module", params=EACH_ARCHITECTURE)
def architecture(request):
    return request.param


@pytest.fixture(scope="module")
def unpacked(dist, architecture, tmp_path_factory):
    return unpack_tarball(dist, architecture, tmp_path_factory.mktemp("else where"))


def test_two_runs_give_the_same_bytes(dist, tmp_path):
    again = package(tmp_path, cwd="/", umask=0o077)
    listed = output_of("sha256sum", "--check", dist / "SHA256SUMS", cwd=again)
    assert {line.split(":")[0] for line in listed.splitlines()} | {"SHA256SUMS"} == set(
        os.listdir(again)
    )


def test_one_architecture_can_be_packaged_alone(dist, tmp_path):
    alone = package(tmp_path, "--arch=amd64")
    common = {f"{NAME}-image.tar", f"{NAME}-chart.tgz", f"{NAME}.cdx.json", "SHA256SUMS"}
    assert set(os.listdir(alone)) == common | {f"{NAME}-linux-amd64.tar.gz"}
    assert set(os.listdir(dist)) == common | {f"{NAME}-linux-{each}.tar.gz" for each in PACKAGED}


def test_a_program_for_another_processor_is_refused(tmp_path):
    program = bytearray(snug_binary().read_bytes())
    program[18] = 183  # EM_AARCH64
    (tmp_path / "snug").write_bytes(program)
    command = [ROOT / "tools/package", f"--output={tmp_path}/dist"]
    env = os.environ | {"SNUG_BINARY": tmp_path / "snug"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"$SNUG_BINARY names {tmp_path}/snug, which is no amd64 program" in done.stderr


def libraries_loaded_by(program, architecture):
    """As ldd prints them."""
    if architecture == "amd64":
        return output_of(shutil.which("ldd"), program, env={})
    return output_of(
        *command_for(architecture, ARM64.glibc / "ld-linux-aarch64.so.1"), "--list", program, env={}
    )


def test_the_tarball_needs_only_glibc(unpacked, architecture):
    snug, plugin = (
        command_for(architecture, unpacked / "bin" / n) for n in ("snug", "kubectl-snug")
    )
    assert output_of(*snug, "--version", env={}) == f"snug {VERSION}\n"
    assert "status" in output_of(*plugin, "--help", env={})
    programs = [unpacked / "bin/snug", *unpacked.glob("lib/libsnug*")]
    loaded = {
        os.path.realpath(line.split(" => ")[1].rpartition(" (")[0])
        for program in programs
        for line in libraries_loaded_by(program, architecture).splitlines()
        if " => " in line and "ld-linux" not in line
    }
    bundled = {str(path.resolve()) for path in unpacked.glob("lib/*") if path not in programs}
    assert bundled <= loaded
    glibc = {"libc", "libdl", "libm", "libpthread", "libresolv", "librt"}
    assert {os.path.basename(p).split(".")[0].split("-")[0] for p in loaded - bundled} <= glibc


def test_the_tarball_serves_grpc(plane, unpacked, architecture, tmp_path):
    flags = ["--standalone", f"--state-dir={tmp_path}", "--grpc-address=127.0.0.1:0"]
    snug = plane.spawn(
        "env", "-i", *command_for(architecture, unpacked / "bin/snug"), "serve", *flags
    )
    assert Grpcurl(address_of(snug)).health() == "SERVING"
    assert snug.terminate() == 0


def test_the_tarball_has_its_licences_and_no_path_of_the_build(unpacked):
    vendored = {path.parent.name for path in ROOT.glob("third_party/*/README.md")}
    assert licensed_components(unpacked) >= {
        "libcurl",
        "openssl",
        "cpp-httplib",
        "libboost-headers",
        "icu",
        "nlohmann_json",
        "libstdcxx",
        *vendored,
    }
    assert files_naming_the_environment(unpacked) == []


def test_the_tarballs_bill_of_materials_names_its_own_builds(unpacked, architecture):
    components = json.loads((unpacked / "sbom.cdx.json").read_text())["components"]
    (grpc,) = (component for component in components if component["name"] == "libgrpc")
    subdir = {"amd64": "linux-64", "arm64": "linux-aarch64"}[architecture]
    assert grpc["purl"].endswith(f"&subdir={subdir}")
    texts = [path.read_text() for path in unpacked.glob("licenses/libstdcxx/*")]
    assert any("GNU GENERAL PUBLIC LICENSE" in text for text in texts)
    assert any("GCC RUNTIME LIBRARY EXCEPTION" in text for text in texts)


def test_the_tarball_leaves_out_icus_data(unpacked):
    (data,) = unpacked.glob("lib/libicudata.*")
    assert data.stat().st_size < 100_000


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


def test_the_chart_runs_on_any_architecture(dist):
    manifests = output_of("helm", "template", dist / f"{NAME}-chart.tgz")
    assert "kubernetes.io/os: linux" in manifests
    assert "kubernetes.io/arch" not in manifests
