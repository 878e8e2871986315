"""The Helm chart on a real API server, each feature under the permissions that it is given."""

import pytest

import past
from chart import CHART, helm
from expected import target_for
from grpcurl import Grpcurl, address_of
from openshift import CAP, M, install_crds, machineset
from scene import NOW, eventually, hour_of, stored_history
from testbed import objects, rbac
from testbed.api import ApiError
from testbed.control_plane import ControlPlane
from testbed.namespace import Namespace
from testbed.units import GI

READS = {"get", "list", "watch"}


def test_two_replicas_serve_the_cluster_and_use_every_permission(scene, install):
    ours = {"recommenders": [{"name": scene.name}]}
    web = scene.workload("web", **ours)
    release = install(watchNamespace="", recommenderName=scene.name)
    assert release.deployment["spec"]["replicas"] == 2
    budget = release.get("policy/v1", "PodDisruptionBudget")["spec"]
    assert budget["selector"]["matchLabels"].items() <= release.pod["metadata"]["labels"].items()

    # Each well-known kind is watched once a VPA targets it. Others are read through their scale.
    for kind in objects.CONTROLLER_KINDS:
        scene.workload(kind.lower(), kind=kind, replicas=0, **ours)
    scene.plane.define("chart.example", "Set", scalable=True)
    status = {"replicas": 1, "selector": "app=none"}
    custom = objects.new("chart.example/v1", "Set", scene.name, "s", spec={"replicas": 1})
    target = scene.api.create(custom | {"status": status})
    scene.api.create(objects.vpa(scene.name, "custom", target, **ours))

    flags = ["--checkpoints-gc-interval=100ms", "--leader-elect-retry-period=200ms"]
    first = release.start(*flags)
    scene.play(hour_of(web.pods))
    eventually(lambda: scene.memory_target("web"), target_for(GI))
    second = release.launch(*flags)
    assert second.healthy()
    assert second.metric("snug_leader") == 0
    assert first.terminate() == 0
    second.wait_for("the standby to lead", second.loops)

    scene.api.patch(web.vpa, {"spec": {"recommenders": [{"name": "another"}]}})
    second.wait_loops(1)
    scene.api.patch(web.vpa, {"spec": ours})  # its checkpoint is fetched again
    scene.play(hour_of(scene.workload("big", **ours).pods, 2 * GI))
    eventually(lambda: scene.memory_target("big"), target_for(2 * GI))
    scene.oom_kill(web.pods[0], NOW)
    eventually(lambda: scene.memory_target("web") > target_for(GI), True)
    eventually(lambda: bool(scene.api.items("v1", "Event", scene.name)), True)
    scene.api.delete(web.vpa)
    eventually(lambda: scene.checkpoint("web"), None)
    assert ("get", "sets/scale") in {(r.verb, r.resource) for r in release.requests()}
    eventually(release.unused, {("get", "*/scale")})


def test_a_shadow_may_only_read(scene, install):
    web = scene.workload("web")
    release = install(shadow=True)
    assert release.deployment["spec"]["replicas"] == 1
    assert {verb for verb, _ in release.granted()} == READS
    snug = release.start()
    scene.play(hour_of(web.pods))
    assert snug.metric("snug_shadow_containers", resource="cpu", difference="only_shadow") == 1


@pytest.mark.parametrize(("source", "saves"), [("seeded", True), ("prometheus", False)])
def test_history_from_prometheus(scene, install, prometheus, source, saves):
    scene.workload("web")
    prometheus.write(past.steady(scene.name, "web-1", past.YESTERDAY))
    release = install(history={"source": source, "prometheusAddress": prometheus.url})
    assert any("checkpoints" in resource for _, resource in release.granted()) == saves
    snug = release.start()
    eventually(lambda: scene.memory_target("web"), target_for(GI))
    assert snug.terminate() == 0
    assert bool(scene.checkpoint("web")) == saves


def test_without_events(scene, install):
    web = scene.workload("web")
    release = install(events=False)
    assert ("create", "events") not in release.granted()
    release.start()
    scene.play(hour_of(web.pods))
    scene.oom_kill(web.pods[0], NOW)
    eventually(lambda: scene.memory_target("web") > target_for(GI), True)
    scene.snug.wait_loops(2)


def test_grpc_with_token_checks(scene, install):
    scene.workload("web")
    plane = scene.plane
    secrets = {
        "tls": {"tls.crt": plane.serving_pair.certificate, "tls.key": plane.serving_pair.key},
        "callers": {"ca.crt": plane.authority.certificate},
    }
    grpc = {"enabled": True, "tlsSecret": "tls", "clientCaSecret": "callers", "tokenAuth": True}
    release = install(grpc=grpc)

    # Points each flag at the file that a kubelet would have mounted at its path.
    (container,) = release.pod["spec"]["containers"]
    volumes = {
        v["name"]: secrets[v["secret"]["secretName"]] for v in release.pod["spec"]["volumes"]
    }
    mounted = {
        f"{mount['mountPath']}/{key}": file
        for mount in container["volumeMounts"]
        for key, file in volumes[mount["name"]].items()
    }
    files = [arg.split("=") for arg in container["args"] if "-file=" in arg]
    flags = [f"{flag}={mounted[path]}" for flag, path in files]
    assert "--grpc-address=:8943" in container["args"]
    snug = release.start(*flags, "--grpc-address=127.0.0.1:0")

    def signed_in(account):
        trust = ("-cacert", plane.authority.certificate)
        return Grpcurl(address_of(snug), *trust, "-H", f"authorization: Bearer {account.token}")

    reader = plane.account([rbac.rule(["autoscaling.k8s.io"], "verticalpodautoscalers", "list")])
    assert signed_in(reader).names() == ["web"]
    assert signed_in(reader).refusal("Explain", namespace=scene.name, name="web")[0] == (
        "PermissionDenied"
    )
    assert not {what for _, what in release.unused()} & {"tokenreviews", "subjectaccessreviews"}


def unused_for_nodes(release):
    """Cluster API and Karpenter are not installed here, so their kinds are never asked for."""
    return {what for _, what in release.unused(":cluster")} - {"machinedeployments", "nodepools"}


@pytest.mark.usefixtures("own_nodes")
def test_fit_nodes(scene, install):
    install_crds(scene.plane)
    web = scene.workload("web")
    limits = {"limits": [{"type": "Container", "max": {"memory": "1Gi"}}]}
    scene.api.create(objects.new("v1", "LimitRange", scene.name, "small", spec=limits))
    release = install(capacity={"fitNodes": True})
    release.start()
    scene.play(hour_of(web.pods))
    eventually(lambda: scene.memory_target("web"), GI)
    eventually(lambda: unused_for_nodes(release), set())


def test_capacity_metrics(scene, install):
    install_crds(scene.plane)
    release = install(capacity={"metrics": True})
    snug = release.start()
    eventually(lambda: unused_for_nodes(release), set())
    assert any(series.name.startswith("snug_capacity_") for series in snug.metrics())


def test_sync_machinesets(scene, install):
    install_crds(scene.plane)
    pool = scene.api.create(machineset(scene.name, "pool", {M + "vCPU": "4"}))
    release = install(capacity={"syncMachineSets": True})
    release.start()
    eventually(lambda: scene.api.get(pool)["metadata"]["annotations"].get(CAP + "cpu"), "4")
    eventually(lambda: unused_for_nodes(release), set())
    scene.api.delete(pool)


def test_pods_meet_the_restricted_level(scene, install):
    namespace = objects.new("v1", "Namespace", None, scene.name)
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    scene.api.patch(namespace, {"metadata": {"labels": labels}})
    release = install()
    pod = objects.new("v1", "Pod", scene.name, "snug", spec=release.pod["spec"])
    scene.api.create(pod)

    del pod["spec"]["securityContext"]
    with pytest.raises(ApiError, match="violates PodSecurity"):
        scene.api.create(pod | {"metadata": {"namespace": scene.name, "name": "lax"}})


def test_upgrades_and_uninstalls_keep_the_crds_and_all_history():
    with ControlPlane(vpa_crds=False) as plane:

        def change(command, *args, **values):
            helm(plane, command, "snug", *args, "--namespace=default", values=values)

        def crds():
            return plane.api.items("apiextensions.k8s.io/v1", "CustomResourceDefinition")

        def state():
            return (
                [crd["metadata"].get("deletionTimestamp") for crd in crds()],
                shop.vpas(),
                shop.checkpoints(),
            )

        change("install", CHART)
        assert crds() == []
        change("upgrade", CHART, crds={"install": True})
        plane.wait_for_vpa_crds()
        shop = Namespace(plane.api, "shop")
        shop.workload("web")
        plane.api.create(objects.checkpoint("shop", "web", "app", stored_history(GI)))
        before = state()

        change("upgrade", CHART, crds={"install": False}, shadow=True)
        assert state() == before
        change("upgrade", CHART, crds={"install": True})
        change("uninstall")
        assert state() == before
        assert plane.api.items("apps/v1", "Deployment", "default") == []
        change("install", CHART, crds={"install": True})  # it takes its CRDs back
        assert state() == before
