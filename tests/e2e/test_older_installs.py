"""CRDs, roles and Lease names as upstream 1.0 to 1.7 and vendors leave them."""

import copy
import json

import pytest

from expected import target_for
from laptop import doctor, snug
from scene import Scene, eventually, hour_of
from testbed import objects, rbac
from testbed.control_plane import ControlPlane
from testbed.metrics_server import MetricsServer
from testbed.units import GI

CRD = (
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"
    "verticalpodautoscalers.autoscaling.k8s.io"
)
LEASE_OF_1_2 = [
    rbac.rule(["coordination.k8s.io"], "leases", "get update", "vpa-recommender"),
    rbac.rule(["coordination.k8s.io"], "leases", "create"),
]
STATUS = "verticalpodautoscalers/status"
PATCH_VPAS = rbac.rule(["autoscaling.k8s.io"], "verticalpodautoscalers", "patch")


@pytest.fixture(scope="module")
def plane():
    """Its own, since the tests change the CRD."""
    with ControlPlane(audited=True) as plane:
        plane.versions = plane.api.call("GET", CRD)["spec"]["versions"]
        yield plane


@pytest.fixture(scope="module")
def metrics_server(plane):
    return MetricsServer(plane)


@pytest.fixture
def scene(plane, metrics_server, request):
    """Requests may be refused here."""
    scene = Scene(plane, metrics_server, request.node.name[5:55].replace("_", "-").strip("-"))
    yield scene
    for process in scene.recommenders:
        process.kill()
        print(process.log()[-8000:])


def define_vpas(plane, subresource, observed_generation=True):
    versions = copy.deepcopy(plane.versions)
    for version in versions:
        if not subresource:
            version.pop("subresources", None)
        if not observed_generation:
            status = version["schema"]["openAPIV3Schema"]["properties"]["status"]
            status["properties"].pop("observedGeneration", None)
    plane.api.call("PATCH", CRD, {"spec": {"versions": versions}})
    group = f"/apis/{objects.VPA_API}"
    eventually(lambda: "/status" in str(plane.api.call("GET", group)), subresource)


def expect_no_more_writes(scene, resource):
    scene.snug.wait_loops(3)
    before = len(scene.writes(resource))
    scene.snug.wait_loops(10)
    assert len(scene.writes(resource)) == before > 0


def test_with_no_subresource_it_writes_to_the_object(scene):
    define_vpas(scene.plane, subresource=False)
    status_rule = [r for r in rbac.RECOMMENDER_RULES if STATUS in r["resources"]]
    others = [r for r in rbac.RECOMMENDER_RULES if r not in status_rule]
    scene.account = scene.plane.account([*others, PATCH_VPAS])  # the role that goes with such a CRD
    scene.connect()
    web = scene.quiet_web()
    expect_no_more_writes(scene, "verticalpodautoscalers")
    assert scene.snug.healthy()
    assert doctor(scene)["crds"]["result"] == "warning"

    define_vpas(scene.plane, subresource=True)
    rbac.grant(scene.api, scene.account.user, status_rule)
    scene.play(hour_of(web.pods, 2 * GI))
    scene.expect_memory(target_for(2 * GI))


def test_if_that_is_refused_it_says_so_and_is_unhealthy(scene):
    define_vpas(scene.plane, subresource=False)
    scene.workload("web")
    scene.start()
    eventually(scene.snug.healthy, False)
    assert "grant patch on verticalpodautoscalers\n" in scene.snug.log()
    (finding,) = doctor(scene, code=3)["permissions"]["findings"]
    assert 'resources: ["verticalpodautoscalers"], verbs: [patch]' in finding["fix"]


def test_a_pruned_observed_generation_causes_no_writes(scene):
    define_vpas(scene.plane, subresource=True, observed_generation=False)
    scene.quiet_web()
    assert "observedGeneration" not in scene.vpa("web")["status"]
    expect_no_more_writes(scene, STATUS)


def test_a_role_that_allows_only_the_lease_of_1_2(scene):
    define_vpas(scene.plane, subresource=True)
    account = scene.plane.account(rbac.RECOMMENDER_RULES)
    rbac.grant(scene.api, account.user, LEASE_OF_1_2, "kube-system")
    scene.connect({"token": account.token})
    scene.quiet_web("--leader-elect", "--feature-gates=InPlaceOrRecreate=true")
    held = scene.api.items("coordination.k8s.io/v1", "Lease", "kube-system")
    assert [n for n in map(objects.name_of, held) if "vpa" in n] == ["vpa-recommender"]


def test_doctor_sees_that_snug_shares_the_lease_of_1_2(scene):
    scene.api.create(objects.new("v1", "ServiceAccount", scene.name, "default"))
    user = f"system:serviceaccount:{scene.name}:default"
    rbac.grant(scene.api, user, rbac.RECOMMENDER_RULES)
    rbac.grant(scene.api, user, LEASE_OF_1_2, "kube-system")
    for name, tag in [("old", "1.2.1"), ("new", "snug-0.1.0")]:
        own = {"image": f"example.invalid/vpa-recommender:{tag}", "args": ["--leader-elect"]}
        scene.api.create(objects.pod(scene.name, name, {}, [objects.container() | own]))
    checks = json.loads(snug(scene, "doctor", "-ojson").stdout)["checks"]
    results = {check["name"]: check["result"] for check in checks}
    assert (results["permissions"], results["recommenders"]) == ("ok", "ok")
