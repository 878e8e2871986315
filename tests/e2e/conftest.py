"""One control plane for the whole run; a namespace and recommenders for each test."""

import itertools
import os
import re

import pytest

from testbed.browser import Browser, NoBrowserError
from testbed.control_plane import ControlPlane
from testbed.fault_proxy import FaultProxy
from testbed.metrics_server import MetricsServer
from testbed.prometheus import Prometheus

pytest.register_assert_rewrite("chart", "grpcurl", "laptop", "release_files", "scene")
from chart import Release  # noqa: E402
from release_files import package  # noqa: E402
from scene import Scene  # noqa: E402

_serial = itertools.count(1)


@pytest.fixture(scope="session")
def plane():
    with ControlPlane(audited=True) as plane:
        yield plane


@pytest.fixture(scope="session")
def metrics_server(plane):
    return MetricsServer(plane)


@pytest.fixture(scope="session")
def prometheus():
    with Prometheus() as prometheus:
        yield prometheus


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    """The folder of release files."""
    return package(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def chromium():
    try:
        with Browser() as browser:
            yield browser
    except NoBrowserError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.console() == []
    assert chromium.evaluate("return performance.getEntriesByType('resource').length") == 0


@pytest.fixture
def scene(plane, metrics_server, request):
    words = re.sub("[^a-z0-9]+", "-", request.node.name.lower().removeprefix("test_"))
    scene = Scene(plane, metrics_server, f"{words[:50].strip('-')}-{next(_serial)}")
    yield scene
    scene.close()


@pytest.fixture
def own_nodes(plane):
    """Nodes belong to no namespace, so this clears away what other tests left on or for them."""

    def clear():
        api = plane.api
        placed = [pod for pod in api.items("v1", "Pod") if pod["spec"].get("nodeName")]
        for item in placed + api.items("v1", "Node") + api.items("apps/v1", "DaemonSet"):
            api.delete(item)

    clear()
    yield
    clear()


@pytest.fixture
def proxy(scene):
    """A fault proxy through which the scene's recommenders connect."""
    with FaultProxy(scene.plane) as proxy:
        scene.connect(cluster={"server": proxy.url})
        yield proxy


@pytest.fixture
def install(scene):
    """Installs releases of the chart. The test fails if one is refused a request."""
    releases = []

    def install(*args, **values):
        releases.append(Release(scene, *args, **values))
        return releases[-1]

    yield install
    assert not [r.refused() for r in releases if r.refused()], "the chart must grant enough"
