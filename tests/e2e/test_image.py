"""The container image: pushed, pulled, and run as a pod would run it."""

import json
import os
import re
from pathlib import Path

import pytest

from container import NOBODY, Container, name_server
from expected import target_for
from grpcurl import address_of
from release_files import (
    NAME,
    VERSION,
    files_naming_the_environment,
    licensed_components,
    output_of,
)
from scene import hour_of
from testbed.http_server import HttpServer
from testbed.process import LOOPBACK
from testbed.recommender import FAST
from testbed.units import GI

CA_ROOTS = "etc/ssl/certs/ca-certificates.crt"
# What the Helm chart of upstream 1.7.1 passes. Its plain Deployment passes nothing.
UPSTREAMS_ARGS = """
    --v=4 --stderrthreshold=info --leader-elect=true --leader-elect-resource-namespace=kube-system
    --leader-elect-resource-name=vpa-recommender-lease --leader-elect-lease-duration=15s
    --leader-elect-renew-deadline=10s --leader-elect-retry-period=2s
"""


@pytest.fixture(scope="module")
def image(dist, plane):
    """Its name in a registry on loopback, to which the manual's command has pushed it."""
    address = plane.new_port().address
    registry = plane.spawn("crane", "registry", "serve", f"--address={address}")
    registry.wait_for("the registry", lambda: "serving on" in registry.log())
    name = f"{address}/snug:{VERSION}"
    output_of("crane", "push", dist / f"{NAME}-image.tar", name)
    yield name
    registry.kill()


@pytest.fixture(scope="module")
def root(image, tmp_path_factory):
    directory = tmp_path_factory.mktemp("root")
    directory.chmod(0o755)
    contents = tmp_path_factory.mktemp("export") / "root.tar"
    output_of("crane", "export", image, contents)
    output_of("tar", "-xpf", contents, "-C", directory)
    return directory


def test_the_image_holds_one_program_and_ca_roots(image, root):
    output_of("crane", "validate", "--remote", image)
    config = json.loads(output_of("crane", "config", image))["config"]
    assert (config["User"], config["Entrypoint"]) == (f"{NOBODY}:{NOBODY}", ["/recommender"])
    assert {path.resolve().name for path in root.glob("**/*bin/*")} == {"snug"}
    assert (root / CA_ROOTS).read_text().count("BEGIN CERT") > 100


def test_the_image_has_its_licences_and_no_path_of_the_build(dist, root):
    documents = root / "usr/share/doc/snug"
    assert licensed_components(documents) >= {"glibc", "ca-certificates", "libgrpc", "openssl"}
    assert (documents / "sbom.cdx.json").read_text() == (dist / f"{NAME}.cdx.json").read_text()
    assert files_naming_the_environment(root) == []


def test_in_upstreams_pod_it_recommends_and_serves_grpc(scene, root):
    plane, container = scene.plane, Container(root)
    secrets = "/var/run/secrets/kubernetes.io/serviceaccount"
    container.mount(f"{secrets}/token", scene.account.token)
    container.mount(f"{secrets}/ca.crt", plane.authority.certificate.read_text())
    web = scene.workload("web")
    scene.metrics_server.live = lambda: hour_of(web.pods)

    port = plane.new_port()
    flags = [*UPSTREAMS_ARGS.split(), *FAST, f"--vpa-object-namespace={scene.name}"]
    flags += [f"--address={port.address}", f"--grpc-address={LOOPBACK}:0"]
    service = {"KUBERNETES_SERVICE_HOST": LOOPBACK, "KUBERNETES_SERVICE_PORT": plane.port.number}
    with container.running(plane, "/recommender", *flags, **service) as (snug, pid):
        snug.wait_for("the target", lambda: scene.memory_target("web") == target_for(GI))
        assert port.request("GET", "/health-check") == (200, b"OK")
        status = Path(f"/proc/{pid}/status").read_text()
        assert f"Uid:\t{os.getuid() or NOBODY}\t" in status  # as seen from outside
        assert re.search(r"NSpid:.*\t1\n", status)

        # As after kubectl exec, where the module's client is loaded too.
        shown = container.run(
            "/bin/snug", "status", "-n", scene.name, f"--server={address_of(snug)}"
        )
        assert re.search(r"web +app .* 587m", shown.stdout), shown.stderr
    assert scene.saved_samples() == 60


def test_it_trusts_the_ca_roots_of_the_image(plane, root):
    container = Container(root)
    with HttpServer(lambda exchange: exchange.reply(401, b""), plane.serving_pair) as server:

        def complaint():
            return container.run(
                "/recommender", "recommend", f"--prometheus-address={server.url}"
            ).stderr

        assert "certificate" in complaint()
        roots = (root / CA_ROOTS).read_text()
        container.mount(CA_ROOTS, roots + plane.authority.certificate.read_text())
        assert "HTTP 401" in complaint()


def test_it_resolves_names(root):
    container, hosts = Container(root), set()

    def answer(exchange):
        hosts.add(exchange.headers["Host"].partition(":")[0])
        exchange.reply(401, b"", headers={"Set-Cookie": "a=b; Domain=svc.test"})

    with name_server() as address, HttpServer(answer) as server:
        container.mount("/etc/resolv.conf", f"nameserver {address}\nsearch svc.test\n")
        container.mount("/etc/hosts", f"{LOOPBACK} listed.test\n")
        for host in ("listed.test", "prometheus"):
            flag = f"--prometheus-address=http://{host}:{server.port}"
            assert container.run("/recommender", "recommend", flag).returncode == 1
    assert hosts == {"listed.test", "prometheus"}
