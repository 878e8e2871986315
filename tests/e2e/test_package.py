"""The files of tools/package, used as they would be far from the build."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import threading

import pytest

from expected import target_for
from grpcurl import Grpcurl, address_of
from scene import eventually, hour_of
from testbed import ROOT
from testbed.http_server import HttpServer
from testbed.process import LOOPBACK, without_proxies
from testbed.recommender import FAST, snug_binary
from testbed.units import GI

VERSION = (ROOT / "VERSION").read_text().strip()
NAME = f"snug-{VERSION}"
NOBODY = 65534


def run(*argv, env=None, **options):
    env = without_proxies() if env is None else env
    done = subprocess.run(argv, capture_output=True, text=True, env=env, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def package(output, **options):
    env = os.environ | {"SNUG_BINARY": str(snug_binary())}
    run(ROOT / "tools/package", "--output", output, env=env, **options)
    return output


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    return package(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def unpacked(dist, tmp_path_factory):
    directory = tmp_path_factory.mktemp("else where")
    run("tar", "-xf", dist / f"{NAME}-linux-amd64.tar.gz", "-C", directory)
    return directory / NAME


@pytest.fixture(scope="module")
def image(dist, plane):
    """Its name in a registry on loopback, to which the manual's command has pushed it."""
    address = plane.new_port().address
    registry = plane.spawn("crane", "registry", "serve", f"--address={address}")
    registry.wait_for("the registry", lambda: "serving on" in registry.log())
    name = f"{address}/snug:{VERSION}"
    run("crane", "push", dist / f"{NAME}-image.tar", name)
    yield name
    registry.kill()


@pytest.fixture(scope="module")
def root(image, tmp_path_factory):
    directory = tmp_path_factory.mktemp("root")
    directory.chmod(0o755)
    contents = tmp_path_factory.mktemp("export") / "root.tar"
    run("crane", "export", image, contents)
    run("tar", "-xpf", contents, "-C", directory)
    return directory


@pytest.fixture(scope="module")
def in_root(root):
    """What to put before a command to run it in the image, as its user, with no environment."""
    unshare = shutil.which("unshare") or pytest.skip("needs util-linux's unshare")
    as_root = [f"--setuid={NOBODY}", f"--setgid={NOBODY}"]
    in_user_namespace = [f"--map-user={NOBODY}", f"--map-group={NOBODY}"]
    for way in (as_root, in_user_namespace):
        if subprocess.run([unshare, *way, "--root=/", "true"]).returncode == 0:
            return lambda *env, way=way: ["env", "-i", *env, unshare, *way, f"--root={root}"]
    pytest.skip("needs root or user namespaces")


def test_two_runs_give_the_same_bytes(dist, tmp_path):
    again = package(tmp_path, cwd="/", umask=0o077)
    listed = run("sha256sum", "--check", dist / "SHA256SUMS", cwd=again)
    assert {line.split(":")[0] for line in listed.splitlines()} | {"SHA256SUMS"} == set(
        os.listdir(again)
    )


def test_the_tarball_needs_only_glibc(unpacked):
    assert run(unpacked / "bin/snug", "--version", env={}) == f"snug {VERSION}\n"
    assert "status" in run(unpacked / "bin/kubectl-snug", "--help", env={})
    programs = [unpacked / "bin/snug", *unpacked.glob("lib/libsnug*")]
    loaded = {
        os.path.realpath(line.split(" => ")[1].rpartition(" (")[0])
        for line in run(shutil.which("ldd"), *programs, env={}).splitlines()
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


def test_no_file_names_the_environment(unpacked, root):
    files = [path for tree in (unpacked, root) for path in tree.rglob("*") if path.is_file()]
    assert [path for path in files if os.environb[b"SNUG_ENV"] in path.read_bytes()] == []


def test_every_component_has_its_licence(dist, unpacked, root):
    for directory, more in [(unpacked, set()), (root / "usr/share/doc/snug", {"glibc"})]:
        text = (directory / "sbom.cdx.json").read_text()
        names = {component["name"] for component in json.loads(text)["components"]}
        assert names == set(os.listdir(directory / "licenses"))
        vendored = {path.parent.name for path in ROOT.glob("third_party/*/README.md")}
        assert names >= {"libcurl", "openssl", "cpp-httplib", "libstdcxx"} | vendored | more
        assert "://" not in text
    assert text == (dist / f"{NAME}.cdx.json").read_text()


def test_the_chart_archive_is_complete(dist):
    chart = dist / f"{NAME}-chart.tgz"
    assert "kind: CustomResourceDefinition" in run(
        "helm", "template", chart, "--set=crds.install=true"
    )


def test_the_image_holds_one_program_and_ca_roots(image, root):
    run("crane", "validate", "--remote", image)
    config = json.loads(run("crane", "config", image))["config"]
    assert (config["User"], config["Entrypoint"]) == (f"{NOBODY}:{NOBODY}", ["/recommender"])
    assert {path.resolve().name for path in root.glob("**/*bin/*")} == {"snug"}
    assert (root / "etc/ssl/certs/ca-certificates.crt").read_text().count("BEGIN CERT") > 100


def test_the_image_recommends_with_in_cluster_credentials(scene, root, in_root):
    secrets = root / "var/run/secrets/kubernetes.io/serviceaccount"
    secrets.mkdir(parents=True)
    (secrets / "token").write_text(scene.account.token)
    (secrets / "ca.crt").write_text(scene.plane.authority.certificate.read_text())
    run("chmod", "-R", "a+rX", root / "var")
    web = scene.workload("web")
    scene.metrics_server.live = lambda: hour_of(web.pods)

    service = [
        f"KUBERNETES_SERVICE_HOST={LOOPBACK}",
        f"KUBERNETES_SERVICE_PORT={scene.plane.port.number}",
    ]
    flags = [f"--vpa-object-namespace={scene.name}", f"--address={scene.plane.new_port().address}"]
    snug = scene.plane.spawn(*in_root(*service), "/recommender", *FAST, *flags)
    snug.wait_for("a recommendation", lambda: scene.memory_target("web"))
    eventually(lambda: scene.memory_target("web"), target_for(GI))
    with open(f"/proc/{snug.pid}/status") as status:
        assert f"Uid:\t{os.getuid() or NOBODY}\t" in status.read()  # as seen from outside
    assert snug.terminate() == 0
    assert scene.checkpoint("web")


@contextlib.contextmanager
def name_server():
    """Says that every name is loopback. resolv.conf cannot name a port, so it takes 53."""
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        address = "127.53.{}.{}".format(*divmod(os.getpid() % 65000 + 1, 256))
        try:
            server.bind((address, 53))
        except OSError as error:
            pytest.skip(f"cannot serve DNS: {error}")

        def serve():
            while True:
                query, client = server.recvfrom(512)
                if not query:
                    return
                wants_ipv4 = query.endswith(b"\0\1\0\1")
                header = query[:2] + b"\x81\x80\0\1\0" + bytes([wants_ipv4, 0, 0, 0, 0])
                answer = b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4" + socket.inet_aton(LOOPBACK)
                server.sendto(header + query[12:] + answer * wants_ipv4, client)

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield address
        server.sendto(b"", (address, 53))
        thread.join()


def test_the_image_resolves_names(root, in_root):
    hosts = set()

    def answer(exchange):
        hosts.add(exchange.headers["Host"].partition(":")[0])
        exchange.reply(401, b"", headers={"Set-Cookie": "a=b; Domain=svc.test"})

    with name_server() as address, contextlib.closing(HttpServer(answer)) as server:
        (root / "etc/resolv.conf").write_text(f"nameserver {address}\nsearch svc.test\n")
        (root / "etc/hosts").write_text(f"{LOOPBACK} listed.test\n")
        run("chmod", "-R", "a+rX", root / "etc")
        for host in ("listed.test", "prometheus"):
            flag = f"--prometheus-address=http://{host}:{server.server_port}"
            done = subprocess.run([*in_root(), "/recommender", "recommend", flag], timeout=60)
            assert done.returncode == 1
    assert hosts == {"listed.test", "prometheus"}
