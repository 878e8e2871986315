"""Extension API servers, as the real API server reaches them."""

from collections.abc import Callable

from testbed import objects
from testbed.control_plane import ControlPlane
from testbed.http_server import Exchange, HttpServer
from testbed.process import LOOPBACK


def serve_api(plane: ControlPlane, api_version: str, answer: Callable[[Exchange], None]) -> None:
    """Puts `answer` behind the aggregation layer, until the control plane stops."""
    server = HttpServer(answer, plane.serving_pair)
    plane.cleanup.callback(server.close)

    name = api_version.partition(".")[0]
    address = {"type": "ExternalName", "externalName": LOOPBACK}
    plane.api.create(objects.new("v1", "Service", "kube-system", name, spec=address))
    group, version = api_version.split("/")
    spec = {
        "group": group,
        "version": version,
        "service": {"namespace": "kube-system", "name": name, "port": server.port},
        "insecureSkipTLSVerify": True,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
    }
    registry = "apiregistration.k8s.io/v1"
    plane.api.create(objects.new(registry, "APIService", None, f"{version}.{group}", spec=spec))
    plane.wait_until_served(f"/apis/{api_version}")
