"""status and explain read each pod as the node sees it, and each VPA as its recommender does."""

import json

import pytest

from laptop import published, snug
from scene import NOW, eventually, hour_of
from testbed import objects
from testbed.objects import container
from testbed.units import GI, MI, MINUTE


def rows(scene):
    items = json.loads(snug(scene, "status", "-ojson").stdout)["items"]
    return {item["container"]: item for item in items}


def add_pod(scene, web, containers, phase="Running", **spec):
    pod = objects.pod(scene.name, "web-1", web.labels, containers, phase)
    pod["spec"] |= spec
    return scene.api.create(objects.owned_by(web.controller, pod))


def test_a_refused_resize_is_not_the_request(scene):
    (pod,) = published(scene, "web", container(memory="64Gi")).pods
    in_force = {"resources": {"requests": {"cpu": "100m", "memory": "2Gi"}}}
    scene.set_container_status(pod, objects.running_status("app") | in_force)
    assert rows(scene)["app"]["memory"]["request"] == 2 * GI


def test_a_pod_level_request_is_shared_by_the_containers_with_none(scene):
    web = published(scene, "web", container(), replicas=0)
    containers = [container(cpu="", memory=""), container("proxy", memory="100Mi")]
    add_pod(scene, web, containers, resources={"requests": {"cpu": "2", "memory": "4Gi"}})
    app = rows(scene)["app"]
    assert (app["cpu"]["request"], app["memory"]["request"]) == (1900, 4 * GI - 100 * MI)


@pytest.mark.parametrize("kind", [{}, {"restartPolicy": "Always"}], ids=["init", "sidecar"])
def test_a_loop_that_keeps_a_pod_pending_is_a_risk(scene, kind):
    web = published(scene, "web", container(), replicas=0)
    pod = add_pod(scene, web, [container()], "Pending", initContainers=[container("setup") | kind])
    death = objects.killed_status("setup", NOW - MINUTE, 3, "waiting")
    scene.api.patch_status(pod, {"initContainerStatuses": [death]})
    assert rows(scene)["setup"]["verdict"] == "oom_killed"


def test_explain_knows_the_policy_that_runs(scene):
    web = scene.workload("web")
    scene.start("--policy=adaptive", "--risk=low")
    scene.play(hour_of(web.pods))
    eventually(lambda: scene.memory_target("web") > GI, True)
    assert scene.snug.terminate() == 0
    explained = json.loads(snug(scene, "explain", "web", "-ojson").stdout)["explanation"]
    assert (explained["policy"], explained["risk"]) == ("adaptive", "low")
    assert "not the published" not in snug(scene, "explain", "web").stdout
