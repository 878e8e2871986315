"""snug doctor: each fault is found, and its harmless look-alike is not."""

import json
import time

from laptop import doctor, published, snug
from openshift import install_crds
from past import steady as stored
from scene import eventually
from testbed import hpa, objects, rbac
from testbed.control_plane import ControlPlane
from testbed.namespace import Namespace
from testbed.objects import container
from testbed.pod_metrics import steady
from testbed.time_series import info
from testbed.units import GI


def found(check):
    """Each finding's severity, by its object's name without the namespace."""
    assert all(finding["fix"] for finding in check["findings"])
    return {f["object"].rpartition("/")[2]: f["severity"] for f in check["findings"]}


def recommender_pod(scene, name, *args, image="example.invalid/vpa-recommender:1.7.1"):
    own = {"image": image, "args": [f"--vpa-object-namespace={scene.name}", *args]}
    return scene.api.create(objects.pod(scene.name, name, {}, [container() | own]))


def autoscale(scene, workload, metric):
    scene.api.create(hpa.autoscaler(workload.controller, 1, 3, metric))


def test_a_healthy_namespace(scene):
    web = published(scene, "web", container())
    scene.metrics_server.live = lambda: steady(web.pods, 1, 2, cores=0.5, memory=GI)
    for name in ("a", "b"):
        recommender_pod(scene, name, "--leader-elect")
    recommender_pod(scene, "other", "--recommender-name", "other")
    recommender_pod(scene, "shadow", "--shadow", image="example.invalid/snug:1")
    results = {name: check["result"] for name, check in doctor(scene, "--strict").items()}
    assert results.pop("prometheus") == "skipped"
    names = "crds permissions metrics recommenders targets overlaps hpas coverage"
    assert results == dict.fromkeys(names.split(), "ok")


def test_faults_in_workloads(scene):
    scene.api.delete(published(scene, "orphan", container()).controller)
    scene.workload("waiting")
    typo = published(scene, "typo", container())
    scene.api.patch(typo.vpa, {"metadata": {"annotations": {"snug/polcy": "adaptive"}}})
    web = published(scene, "web", container())
    lookalike = objects.controller("StatefulSet", scene.name, "twin", web.labels)
    scene.api.create(objects.vpa(scene.name, "twin", scene.api.create(lookalike)))
    scene.api.create(objects.controller("DaemonSet", scene.name, "bare", {"app": "bare"}))
    autoscale(scene, web, hpa.utilization(60))
    only_memory = {"containerPolicies": [{"containerName": "*", "controlledResources": ["memory"]}]}
    autoscale(
        scene,
        published(scene, "apart", container(), resourcePolicy=only_memory),
        hpa.utilization(60),
    )
    off = published(scene, "off", container(), updatePolicy={"updateMode": "Off"})
    autoscale(scene, off, hpa.utilization(60, "memory"))
    autoscale(scene, published(scene, "absolute", container()), hpa.average_value("500m"))
    recommender_pod(scene, "old", "--leader-elect")
    recommender_pod(scene, "snug", image="example.invalid/snug:1")

    checks = doctor(scene, code=3)
    assert found(checks["targets"]) == {
        "orphan": "error",
        "twin": "warning",
        "typo": "warning",
        "waiting": "warning",
    }
    assert found(checks["overlaps"]) == {"twin, web": "error"}
    assert found(checks["hpas"]) == {"web": "error", "off": "info"}
    assert found(checks["coverage"]) == {"bare": "info"}
    assert found(checks["recommenders"]) == {"snug": "error"}
    table = snug(scene, "doctor", code=3).stdout
    assert "both steer on cpu.\n  Fix: Run Snug with --with-hpas" in table
    assert "memory target ignores HPA off. Do not copy it" in " ".join(table.split())
    assert f"{scene.name}/default: It does not exist." in table


def test_an_hpa_may_give_its_targets_kind_in_lower_case(scene):
    web = published(scene, "web", container())
    autoscaler = hpa.autoscaler(web.controller, 1, 3, hpa.utilization(60))
    autoscaler["spec"]["scaleTargetRef"]["kind"] = web.controller["kind"].lower()
    scene.api.create(autoscaler)
    assert found(doctor(scene, code=3)["hpas"]) == {"web": "error"}


def test_a_recommender_with_a_kubeconfig_may_serve_another_cluster(scene):
    recommender_pod(scene, "guest", "--kubeconfig=/etc/guest/config")
    checks = json.loads(snug(scene, "doctor", "-ojson").stdout)["checks"]
    assert (checks[1]["name"], checks[1]["result"]) == ("permissions", "skipped")
    recommender_pod(scene, "own")
    assert found(doctor(scene)["recommenders"]) == {"guest": "info"}


def test_why_a_vpa_has_no_pods(scene):
    scene.workload("idle", replicas=0)
    scene.add_pod(scene.workload("stuck", replicas=0), phase="Pending")
    relabelled = scene.workload("relabelled")
    scene.api.patch(relabelled.pods[0], {"metadata": {"labels": {"app": "other"}}})
    bare = scene.api.create(objects.controller("CronJob", scene.name, "bare", {}))
    scene.api.create(objects.vpa(scene.name, "bare", bare))
    scene.start()
    for name in scene.vpas():
        eventually(lambda name=name: bool(scene.conditions(name)), True)
    said = {f["object"].rpartition("/")[2]: f for f in doctor(scene)["targets"]["findings"]}
    assert said["idle"]["message"].startswith("It has no pods")
    assert "Pending" in said["stuck"]["message"]
    assert "selects other labels" in said["relabelled"]["message"]
    assert "labels" in said["bare"]["fix"]


def test_a_missing_permission_and_a_metrics_outage(scene):
    rules = [
        r for r in rbac.RECOMMENDER_RULES if "verticalpodautoscalers/status" not in r["resources"]
    ]
    scene.metrics_server.available = False
    checks = doctor(scene, code=3, recommender=scene.plane.account(rules))
    (finding,) = checks["permissions"]["findings"]
    assert 'resources: ["verticalpodautoscalers/status"], verbs: [patch]' in finding["fix"]
    assert checks["metrics"]["result"] == "error"


def test_the_account_and_its_needs_are_read_from_the_pod(scene):
    scene.api.create(objects.new("v1", "ServiceAccount", scene.name, "default"))
    rbac.grant(scene.api, f"system:serviceaccount:{scene.name}:default", rbac.RECOMMENDER_RULES)
    recommender_pod(scene, "snug", "--leader-elect")
    checks = json.loads(snug(scene, "doctor", "-ojson", code=3).stdout)["checks"]
    assert [f["message"] for f in checks[1]["findings"]] == [
        "It may not create leases in namespace kube-system, so it cannot lead.",
        "It may not get, update leases in namespace kube-system, so it cannot lead.",
    ]


def test_each_feature_adds_its_own_permissions(scene):
    scene.api.create(objects.new("v1", "ServiceAccount", scene.name, "default"))
    rbac.grant(scene.api, f"system:serviceaccount:{scene.name}:default", rbac.RECOMMENDER_RULES)
    install_crds(scene.plane)
    external = ("--use-external-metrics", "--external-metrics-cpu-metric=Cores")
    recommender_pod(scene, "a", *external)
    for name in ("b", "c"):  # replicas, which share an account with the first
        features = ("--capacity-metrics", "--sync-machinesets", "--grpc-token-auth")
        recommender_pod(scene, name, *external, *features)
    scene.metrics_server.available = False
    checks = json.loads(snug(scene, "doctor", "-ojson", code=3).stdout)["checks"]
    refused = [f["message"].partition(", so ")[0] for f in checks[1]["findings"]]
    # Cluster API and Karpenter are not installed here, so their kinds are not asked for.
    assert sorted(text.removeprefix("It may not ") for text in refused) == [
        "create subjectaccessreviews",
        "create tokenreviews",
        f"list cores in namespace {scene.name}",
        "list, watch clusterautoscalers",
        "list, watch configmaps",
        "list, watch csinodes",
        "list, watch machineautoscalers",
        "list, watch machinesets",
        "list, watch persistentvolumeclaims",
        "list, watch persistentvolumes",
        "list, watch poddisruptionbudgets",
        "patch machinesets",
        "watch namespaces",
    ]
    assert (checks[2]["name"], checks[2]["result"]) == ("metrics", "ok")


def test_what_the_user_may_not_see_is_skipped_and_not_passed(scene):
    nobody = scene.plane.account([])
    checks = doctor(scene, account=nobody)
    assert "subjectaccessreviews" in checks["permissions"]["detail"]
    assert checks.pop("crds")["result"] == "ok"
    assert {check["result"] for check in checks.values()} == {"skipped"}
    doctor(scene, "--strict", account=nobody, code=3)


def test_prometheus(scene, prometheus):
    def result(code=0):
        return doctor(scene, f"--prometheus-address={prometheus.url}", code=code)["prometheus"]

    now = int(time.time())  # it looks back only an hour, which the suite may outlast
    lately = range(now - 600, now, 60)
    assert "Prometheus has nothing for" in result(code=3)["findings"][0]["message"]
    prometheus.write(stored(scene.name, "web-1", lately))
    assert "kube-state-metrics" in result()["findings"][0]["fix"]
    labels = {"namespace": scene.name, "pod": "web-1", "container": "app", "resource": "cpu"}
    prometheus.write([info("kube_pod_container_resource_requests", lately, **labels)])
    assert result()["result"] == "ok"


def test_a_cluster_with_nothing_installed():
    with ControlPlane(vpa_crds=False) as plane:
        bare = Namespace(plane.api, "default")
        bare.plane, bare.account = plane, plane.account()
        assert len(doctor(bare, code=3)["crds"]["findings"]) == 2
        assert "metrics-server" in doctor(bare, code=3)["metrics"]["findings"][0]["fix"]
        assert "install the CRDs" in snug(bare, "status", code=1).stderr
