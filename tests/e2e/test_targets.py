"""Which VPAs are served, which pods each one gets, and the conditions that say so."""

import pytest

from expected import AFTER_AN_HOUR, target_for
from scene import eventually, hour_of
from testbed import objects
from testbed.namespace import Namespace, Workload
from testbed.objects import CONTROLLER_KINDS as KINDS
from testbed.units import GI

GROUP = "example.com"


@pytest.fixture(scope="module")
def _custom_kinds(plane):
    plane.define(GROUP, "Rollout", scalable=True)
    plane.define(GROUP, "Operator")


def custom(scene, kind, name, selector=""):
    status = {"replicas": 1, "selector": selector}
    return objects.new(f"{GROUP}/v1", kind, scene.name, name, spec={"replicas": 1}, status=status)


def lone_pod(scene, name, **labels):
    return scene.api.create(objects.pod(scene.name, name, labels, [objects.container()]))


def summary(scene, vpa):
    return {
        name: (condition["status"], condition.get("reason"), condition.get("message"))
        for name, condition in scene.conditions(vpa).items()
    }


def test_every_built_in_kind(scene):
    sizes = {kind: (i + 1) * GI for i, kind in enumerate(KINDS)}
    workloads = {kind: scene.workload(kind.lower(), kind=kind) for kind in KINDS}
    scene.start()
    scene.play(s for kind in KINDS for s in hour_of(workloads[kind].pods, sizes[kind]))
    want = {kind: target_for(size) for kind, size in sizes.items()}
    eventually(lambda: {kind: scene.memory_target(kind.lower()) for kind in KINDS}, want)


def test_match_expressions(scene):
    target = objects.controller("Deployment", scene.name, "web", {"app": "web"})
    target["spec"]["selector"] = {
        "matchExpressions": [
            {"key": "app", "operator": "In", "values": ["web", "www"]},
            {"key": "canary", "operator": "DoesNotExist"},
        ]
    }
    scene.api.create(objects.vpa(scene.name, "web", scene.api.create(target)))
    inside = [lone_pod(scene, "www", app="www")]
    outside = [lone_pod(scene, "canary", app="web", canary="1"), lone_pod(scene, "db", app="db")]
    scene.start()
    scene.play(hour_of(inside) + hour_of(outside, 8 * GI))
    eventually(lambda: scene.recommendations("web"), {"app": AFTER_AN_HOUR})


@pytest.mark.usefixtures("_custom_kinds")
def test_a_scalable_custom_resource_is_followed_as_its_selector_changes(scene):
    rollout = scene.api.create(custom(scene, "Rollout", "web", "app=web,track notin (canary)"))
    scene.api.create(objects.vpa(scene.name, "web", rollout))
    stable = lone_pod(scene, "stable", app="web")
    canary = lone_pod(scene, "canary", app="web", track="canary")
    scene.start()
    scene.play(hour_of([stable]) + hour_of([canary], 8 * GI))
    eventually(lambda: scene.recommendations("web"), {"app": AFTER_AN_HOUR})

    scene.api.patch_status(rollout, {"selector": "app=nothing"})
    eventually(lambda: "NoPodsMatched" in scene.conditions("web"), True)


@pytest.mark.usefixtures("_custom_kinds")
def test_an_owner_that_cannot_scale_does_not_disqualify_its_deployment(scene):
    operator = scene.api.create(custom(scene, "Operator", "boss"))
    labels = {"app": "web"}
    target = objects.controller("Deployment", scene.name, "web", labels)
    target = scene.api.create(objects.owned_by(operator, target))
    vpa = scene.api.create(objects.vpa(scene.name, "web", target))
    scene.add_pod(Workload(target, vpa, labels, [objects.container()]))
    scene.start()
    eventually(lambda: summary(scene, "web"), {"RecommendationProvided": ("True", None, None)})


@pytest.mark.usefixtures("_custom_kinds")
def test_unusable_targets_are_explained_in_upstreams_words(scene):
    web = scene.workload("web")
    child = objects.controller("ReplicaSet", scene.name, "web-1", web.labels)
    targets = {
        "missing": objects.controller("Deployment", scene.name, "absent", {}),
        "child": scene.api.create(objects.owned_by(web.controller, child)),
        "unknown": objects.new("nowhere.example.com/v1", "Thing", scene.name, "it"),
        "no-selector": scene.api.create(custom(scene, "Rollout", "bare")),
    }
    for name, target in targets.items():
        scene.api.create(objects.vpa(scene.name, name, target))
    scene.start()

    unreadable = "Cannot read targetRef. Reason: "
    want = {
        "missing": f"{unreadable}Deployment {scene.name}/absent does not exist",
        "child": "The target apps/v1.ReplicaSet/web-1 has a parent controller but it should point "
        "to a topmost well-known or scalable controller",
        "unknown": f"{unreadable}unhandled targetRef nowhere.example.com/v1 / Thing / it, last "
        'error no matches for kind "Thing" in group "nowhere.example.com"',
        "no-selector": f"{unreadable}unhandled targetRef {GROUP}/v1 / Rollout / bare, last error "
        f"resource {scene.name}/bare has an empty selector for scale sub-resource",
    }

    def message(vpa):
        return scene.conditions(vpa).get("ConfigUnsupported", {}).get("message")

    eventually(lambda: {name: message(name) for name in targets}, want)
    eventually(lambda: list(scene.recommendations("web")), ["app"])

    scene.api.create(objects.controller("Deployment", scene.name, "absent", {"app": "absent"}))
    eventually(lambda: message("missing"), None)


def test_conditions_follow_the_pods_and_leave_foreign_ones_alone(scene):
    web = scene.workload("web", replicas=0)
    pod = scene.add_pod(web, phase="Pending")
    foreign = {"type": "Audited", "status": "True", "lastTransitionTime": "2020-01-02T03:04:05Z"}
    scene.api.patch_status(web.vpa, {"conditions": [foreign]})
    scene.start()
    no_pods = ("NoPodsMatched", "No pods match this VPA object")
    plain = ("True", None, None)
    unmatched = {"Audited": plain, "NoPodsMatched": ("True", *no_pods)}
    provided = "RecommendationProvided"
    eventually(lambda: summary(scene, "web"), unmatched | {provided: ("False", *no_pods)})

    scene.api.patch_status(pod, {"phase": "Running"})
    scene.play(hour_of([pod]))
    eventually(lambda: summary(scene, "web"), {"Audited": plain, provided: plain})

    scene.remove_pod(web, pod)
    eventually(lambda: summary(scene, "web"), unmatched | {provided: plain})
    assert list(scene.conditions("web")) == ["Audited", "NoPodsMatched", provided]
    assert scene.conditions("web")["Audited"] == foreign


def test_only_vpas_that_name_this_recommender_are_written(scene):
    scene.workload("unnamed")
    scene.workload("named", recommenders=[{"name": "default"}])
    scene.workload("foreign", recommenders=[{"name": "other"}])
    elsewhere = Namespace(scene.api, f"{scene.name}-b")
    elsewhere.workload("unnamed")

    def served():
        return {name for name, vpa in scene.vpas().items() if "status" in vpa}

    scene.start().wait_loops(3)
    eventually(served, {"unnamed", "named"})
    assert "status" not in elsewhere.vpa("unnamed")


def test_all_namespaces_but_the_ignored_ones(scene):
    ours = [{"name": scene.name}]
    second, ignored = (Namespace(scene.api, f"{scene.name}-{suffix}") for suffix in "bc")
    pods = [n.workload("web", recommenders=ours).pods[0] for n in (scene, second, ignored)]
    scene.workload("unnamed")
    flags = f"--recommender-name={scene.name}", f"--ignored-vpa-object-namespaces=x,{ignored.name}"
    scene.start(*flags, "--memory-saver", scoped=False)
    scene.play(hour_of(pods[:1]) + hour_of(pods[1:], 2 * GI))
    scene.expect_memory(target_for(GI))
    eventually(lambda: second.memory_target("web"), target_for(2 * GI))
    assert "status" not in ignored.vpa("web")
    assert "status" not in scene.vpa("unnamed")
