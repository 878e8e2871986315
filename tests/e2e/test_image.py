"""The container image: pushed, pulled, and run as a pod would run it."""

import json
import os
import re
from pathlib import Path

import pytest

from container import NOBODY, Container, name_server
from emulation import EACH_ARCHITECTURE, PACKAGED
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
def registry(plane):
    """Its address, on loopback."""
    address = plane.new_port().address
    registry = plane.spawn("crane", "registry", "serve", f"--address={address}")
    registry.wait_for("the registry", lambda: "serving on" in registry.log())
    yield address
    registry.kill()


@pytest.fixture(scope="module")
def layout(dist, tmp_path_factory):
    directory = tmp_path_factory.mktemp("layout")
    output_of("tar", "-xf", dist / f"{NAME}-image.tar", "-C", directory)
    return directory


@pytest.fixture(scope="module")
def image(layout, registry):
    """Its name in the registry, to which the manual's command has pushed it."""
    name = f"{registry}/snug:{VERSION}"
    output_of("crane", "push", layout, name)
    return name


@pytest.fixture(scope="module", params=EACH_ARCHITECTURE)
def architecture(request):
    return request.param


@pytest.fixture(scope="module")
def root(image, architecture, tmp_path_factory):
    directory = tmp_path_factory.mktemp("root")
    directory.chmod(0o755)
    contents = tmp_path_factory.mktemp("export") / "root.tar"
    output_of("crane", "export", f"--platform=linux/{architecture}", image, contents)
    output_of("tar", "-xpf", contents, "-C", directory)
    return directory


def test_one_tag_leads_to_every_architecture(image):
    index = json.loads(output_of("crane", "manifest", image))
    assert [manifest["platform"] for manifest in index["manifests"]] == [
        {"os": "linux", "architecture": architecture} for architecture in PACKAGED
    ]


def test_readers_of_dockers_format_get_amd64(dist, registry):
    name = f"{registry}/from-the-archive:{VERSION}"
    output_of("crane", "push", dist / f"{NAME}-image.tar", name)
    output_of("crane", "validate", "--remote", name)
    assert json.loads(output_of("crane", "config", name))["architecture"] == "amd64"


def test_containerd_and_docker_import_it_under_one_name(layout):
    (entry,) = json.loads((layout / "index.json").read_text())["manifests"]
    assert entry["annotations"]["io.containerd.image.name"] == f"docker.io/library/snug:{VERSION}"
    (for_docker,) = json.loads((layout / "manifest.json").read_text())
    assert for_docker["RepoTags"] == [f"snug:{VERSION}"]


def test_the_image_holds_one_program_and_ca_roots(image, architecture, root):
    output_of("crane", "validate", "--remote", image)
    whole = json.loads(output_of("crane", "config", f"--platform=linux/{architecture}", image))
    config = whole["config"]
    assert whole["architecture"] == architecture
    assert (config["User"], config["Entrypoint"]) == (f"{NOBODY}:{NOBODY}", ["/recommender"])
    assert {path.resolve().name for path in root.glob("**/*bin/*")} == {"snug"}
    assert (root / CA_ROOTS).read_text().count("BEGIN CERT") > 100


def test_the_image_has_its_licences_and_no_path_of_the_build(root):
    documents = root / "usr/share/doc/snug"
    assert licensed_components(documents) >= {"glibc", "ca-certificates", "libgrpc", "openssl"}
    assert files_naming_the_environment(root) == []


def test_the_bill_of_materials_joins_those_of_the_architectures(dist, image, tmp_path):
    def parts(text):
        document = json.loads(text)
        return sorted(map(json.dumps, document.pop("components"))), document

    listed, header = parts((dist / f"{NAME}.cdx.json").read_text())
    inside = set()
    for architecture in PACKAGED:
        contents = tmp_path / f"{architecture}.tar"
        output_of("crane", "export", f"--platform=linux/{architecture}", image, contents)
        own, own_header = parts(
            output_of("tar", "-xOf", contents, "usr/share/doc/snug/sbom.cdx.json")
        )
        assert own_header == header
        inside.update(own)
    assert listed == sorted(inside)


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
