"""One node for the whole run; a namespace for each test, whose pods go when it ends."""

import itertools
import os
from pathlib import Path

import pytest

from testbed import objects
from testbed.metrics_server import MetricsServer
from testbed.namespace import Namespace
from testbed.node import usage
from testbed.node.deployment import Deployment
from testbed.node.node import Node

pytest.register_assert_rewrite("chart")
from chart import CHART, helm  # noqa: E402

_serial = itertools.count(1)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and (node := item.funcargs.get("node")):
        try:
            report.sections.append(("the node", node.describe()))
        except (OSError, RuntimeError) as error:
            report.sections.append(("the node", f"does not answer: {error}"))
    return report


@pytest.fixture(scope="session")
def image_archive():
    if not os.environ.get("SNUG_IMAGE"):
        pytest.fail("run these tests with tools/test node", pytrace=False)
    return Path(os.environ["SNUG_IMAGE"])


@pytest.fixture(scope="session")
def node(image_archive):
    with Node(image_archive) as node:
        yield node


@pytest.fixture(scope="session", autouse=True)
def metrics_server(node):
    server = MetricsServer(node.plane)
    server.live = lambda: usage.samples(node)
    return server


@pytest.fixture
def namespace(node):
    yield from _namespace(node)


@pytest.fixture(scope="module")
def module_namespace(node):
    """For pods that several tests look at."""
    yield from _namespace(node)


def _namespace(node):
    namespace = Namespace(node.api, f"test-{next(_serial)}")
    yield namespace
    for deployment in node.api.items("apps/v1", "Deployment", namespace.name):
        node.api.delete(deployment)
    node.guest.wait_for("the pods to go", lambda: not node.api.items("v1", "Pod", namespace.name))


@pytest.fixture
def deploy(node, namespace):
    """Makes a Deployment of one pod, and a VPA of the same name."""

    def deploy(name, *containers, **pod_spec):
        deployment = Deployment(node, namespace.name, name, containers=containers, **pod_spec)
        node.api.create(objects.vpa(namespace.name, name, deployment.object))
        return deployment

    return deploy


@pytest.fixture
def install(node, namespace, image_archive):
    """Installs the chart in the test's namespace, and returns when Snug's pod is Ready."""

    def install(*flags, **values):
        repository, _, tag = node.images[image_archive].rpartition(":")
        pace = ["--recommender-interval=3s", "--checkpoint-interval=3s"]
        # By default, five slow loops would fail the liveness probe.
        pace += ["--max-inactivity=10m", "--max-failing-time=10m"]
        own = {
            "image": {"repository": repository, "tag": tag},
            "replicas": 1,  # a second one could not have the node's port
            "extraArgs": [*pace, *flags],
            "extraEnv": node.api_server_env(),
        }
        where = f"--namespace={namespace.name}"
        # The node has no pod network, and the chart has no value for that. Until the patch, the
        # selector keeps its pod off the node.
        hold = {"nodeSelector": {"held": "back"}}
        helm(node.plane, "install", "snug", CHART, where, values=own | values | hold)
        snug = objects.new("apps/v1", "Deployment", namespace.name, "snug")
        release = {"hostNetwork": True, "nodeSelector": {"held": None}}
        node.api.patch(snug, {"spec": {"template": {"spec": release}}})
        node.guest.wait_for("Snug", lambda: node.api.get(snug)["status"].get("readyReplicas"))

    return install
