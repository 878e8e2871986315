"""The service with --with-hpas. Expected values follow from the rules in docs/hpa.md."""

import time
from dataclasses import replace

import pytest

import past
from expected import target_for
from scaled import (
    CRAMPED,
    HEAVY,
    IDLE,
    OVER_A_DAY,
    STEP,
    Scaled,
    Shape,
    learn,
    play,
    span,
    start,
    status,
)
from scene import NOW, eventually
from testbed import hpa, objects
from testbed.fault_proxy import refuse
from testbed.units import DAY, GI, HOUR, MI, MINUTE

# 3 pods that use 500m each, for which classic's own target is 587m. The HPA would add none down to
# 833m, so a step may halve their request.
FLAT = replace(IDLE, quiet=1.5, busy=1.5)
CLASSIC = 587
HALVED = ("CheaperSize", 1000)


class RealHpa:
    """Plays the Deployment's controller and the kubelets, for the real controller of the HPA."""

    def __init__(self, scaled, controller):
        self.scaled, self.controller = scaled, controller
        self.scene, self.api = scaled.scene, scaled.scene.api
        self.resize(scaled.shape.cpu, scaled.shape.memory)

    def resize(self, cpu, memory):
        """Replaces the pods. No metrics are served until `settle`, so the HPA waits."""
        self.scene.metrics_server.live = list
        self.scaled.workload.containers = [objects.container(cpu=cpu, memory=memory)]
        replicas = len(self.scaled.pods)
        self.api.patch(self.scaled.workload.controller, {"spec": {"replicas": replicas}})
        self._run(0)
        self._run(replicas)

    def _run(self, replicas):
        workload = self.scaled.workload
        for pod in workload.pods[replicas:]:
            self.scene.remove_pod(workload, pod)
        while len(workload.pods) < replicas:
            hpa.set_ready(self.api, self.scene.add_pod(workload), NOW - HOUR)
        self.api.patch_status(workload.controller, {"replicas": replicas})

    def settle(self, cores):
        """The replicas, once eight decisions under that total demand have left them as they are."""
        polls = []

        def serve():
            samples = self.scaled.share(list(self.scaled.pods), cores, int(time.time()))
            self.scene.metrics_server.live = lambda: polls.append(1) or samples

        def settled():
            wanted = self.api.get(self.scaled.workload.controller)["spec"]["replicas"]
            if wanted != len(self.scaled.pods):
                self.scene.metrics_server.live = list
                self._run(wanted)
                polls.clear()
                serve()
            return len(polls) >= 8

        serve()
        self.controller.wait_for("the HPA to settle", settled)
        return len(self.scaled.pods)


@pytest.fixture
def hpa_controller(scene):
    """Starts it. Not before the past has been played, or it would take those samples."""
    for old in scene.api.items("autoscaling/v2", "HorizontalPodAutoscaler"):
        scene.api.delete(old)
    return hpa.controller(scene.plane)


@pytest.mark.parametrize(
    ("shape", "policy", "reason", "cpu", "replicas"),
    [
        # 3 cores at 60% of 1429m take 3.5 pods. Halving would take 5, which is too large a jump.
        (IDLE, "classic", "CheaperSize", 2000 / 1.4, (4, 3, 4)),
        # At 60% of 280m, 1.2 cores take 7.1 pods and 0.8 take 4.8. The controller drops fractions
        # of a percent, so 10 pods at 42.9% become 7, while 5 at 85.7% become 8.
        (HEAVY, "adaptive", "CheaperSize", 200 * 1.4, (7, 5, 8)),
        # At 60% of 700m, 2.4 cores take 5.7 pods and 1.8 take 4.3.
        (CRAMPED, "adaptive", "NearMaxReplicas", 500 * 1.4, (6, 5, 6)),
    ],
    ids=["more", "fewer", "off-the-maximum"],
)
def test_the_real_hpa_settles_where_snug_said(
    scene, hpa_controller, shape, policy, reason, cpu, replicas
):
    """`replicas` are those right after the step, under the quiet demand, and under the busy one."""
    web = Scaled(scene, "web", shape)
    before = len(web.pods)
    learn(scene, web, flags=[f"--policy={policy}"])
    assert web.state() == (reason, pytest.approx(cpu, abs=1))
    with hpa_controller as controller:
        real = RealHpa(web, controller)
        assert real.settle(shape.busy) == before
        said = status(scene)["web"]["hpa"]
        real.resize(**scene.target("web"))
        assert tuple(map(real.settle, (shape.busy, shape.quiet, shape.busy))) == replicas
    assert (said["sized"], said["replicas"]) == (True, before)
    assert (said["replicas_after"], *span(said["outlook"]["target"])) == replicas


def test_the_real_hpa_adds_the_pods_that_snug_warned_of(scene, hpa_controller):
    """Six pods use 60% of 1100m, and another recommender calls for 760m."""
    web = Scaled(scene, "web", Shape("1100m", "256Mi", 2, 20, quiet=3.96, busy=3.96))
    scene.publish(web.workload, cpu="760m", memory="256Mi")
    with hpa_controller as controller:
        real = RealHpa(web, controller)
        assert real.settle(3.96) == 6
        said = status(scene)["web"]
        real.resize(f"{said['cpu']['safe_target']}m", "256Mi")
        assert real.settle(3.96) == said["hpa"]["replicas_after"] == 6
        real.resize("760m", "256Mi")
        assert real.settle(3.96) == said["hpa"]["replicas_as_published"] == 9  # 3.96 / 0.456


def test_an_hpa_is_added_edited_and_removed(scene):
    web = Scaled(scene, "web", FLAT, with_hpa=False)
    start(scene)

    def hours(first, last):
        begin = NOW - 3 * DAY
        play(scene, web, times=range(begin + first * HOUR, begin + last * HOUR, STEP))

    hours(0, 2)
    eventually(web.state, (None, CLASSIC))

    scene.api.create(web.hpa)
    eventually(web.state, ("ShortHistory", 2000))
    assert web.condition()["status"] == "True"
    assert "HPA web" in web.condition()["message"]
    assert scene.memory_target("web") == 250 * MI  # classic's floor
    hours(2, 24)
    assert web.state() == ("ShortHistory", 2000)
    hours(24, 29)
    eventually(web.state, HALVED)

    # The pods are at 25% already, and the HPA would add one at 28%.
    scene.api.patch(web.hpa, {"spec": {"metrics": [hpa.utilization(25)]}})
    eventually(lambda: 500 / 0.28 < web.cpu() <= 2000, True)

    scene.api.delete(web.hpa)
    eventually(web.state, (None, 2000))
    hours(29, 52)
    assert web.state() == (None, 2000)
    hours(52, 55)
    eventually(web.state, (None, CLASSIC))

    assert scene.snug.terminate() == 0
    verbs = {r.verb for r in scene.requests() if r.resource.startswith("horizontalpod")}
    assert "watch" in verbs
    assert verbs <= {"list", "watch"}
    assert not [r for r in scene.requests() if r.is_write and r.resource.endswith("/scale")]


def test_an_edit_that_calls_for_larger_pods_withdraws_a_cut(scene):
    web = Scaled(scene, "web", FLAT)
    start(scene)
    play(scene, web, times=OVER_A_DAY[: 25 * HOUR // STEP])
    eventually(web.state, HALVED)
    # 1.5 cores at 15% of 2 take 5 pods, and only 4 may run.
    scene.api.patch(web.hpa, {"spec": {"maxReplicas": 4, "metrics": [hpa.utilization(15)]}})
    eventually(lambda: web.state()[0], "NearMaxReplicas")
    assert 2000 <= web.cpu() <= 4000


def test_nothing_is_cut_while_hpas_cannot_be_read(scene, proxy):
    roomy = replace(FLAT, memory="1Gi")
    web = Scaled(scene, "web", roomy, with_hpa=False)
    agent = Scaled(scene, "agent", roomy, with_hpa=False, kind="DaemonSet")
    short = Scaled(scene, "short", replace(FLAT, cpu="100m", most=3), with_hpa=False)
    with proxy.injecting("horizontalpodautoscalers", refuse(403)):
        service = start(scene)
        play(scene, web, agent, short, times=OVER_A_DAY[-24:])

        eventually(web.state, ("HPAsUnreadable", 2000))
        assert web.condition()["status"] == "False"
        assert scene.memory_target("web") == GI
        eventually(agent.state, (None, CLASSIC))
        eventually(short.state, ("HPAsUnreadable", CLASSIC))
        assert service.log().count("Cannot read HPAs") == 1
        assert "grant list and watch on horizontalpodautoscalers" in service.log()
        assert service.healthy()

    eventually(web.state, (None, CLASSIC))
    assert scene.memory_target("web") == 250 * MI
    assert "HPAs can be read again" in service.log()


@pytest.mark.parametrize("policy", ["classic", "adaptive"])
def test_a_restart_keeps_the_demand_and_the_step(scene, policy):
    web = Scaled(scene, "web", FLAT)
    flags = ("--with-hpas", f"--policy={policy}")
    start(scene, *flags)
    half = len(OVER_A_DAY) // 2
    play(scene, web, times=OVER_A_DAY[:half])
    scene.restart("SIGTERM", *flags)
    eventually(web.state, ("ShortHistory", 2000))
    play(scene, web, times=OVER_A_DAY[half:])
    eventually(web.state, HALVED)  # neither half is a day
    scene.restart("SIGTERM", *flags)
    eventually(web.state, HALVED)


def test_the_next_step_comes_four_hours_after_the_pods_took_the_last(scene):
    web = Scaled(scene, "web", replace(FLAT, cpu="8"))
    start(scene)
    taken = NOW - 6 * HOUR
    play(scene, web, times=range(taken - 26 * HOUR, taken, STEP))
    eventually(web.state, ("CheaperSize", 4000))
    for old in list(web.pods):
        scene.add_pod(web.workload, objects.container(cpu="4", memory="256Mi"))
        scene.remove_pod(web.workload, old)
    play(scene, web, times=range(taken, taken + 3 * HOUR, STEP))
    assert web.cpu() == 4000
    play(scene, web, times=range(taken + 3 * HOUR, taken + 5 * HOUR, STEP))
    eventually(web.state, ("CheaperSize", 2000))


def test_kinds_of_metrics(scene):
    proxy = objects.container("proxy", cpu="1")
    one = Scaled(scene, "one", FLAT, hpa.utilization(60, container="app"), others=[proxy])
    absolute = Scaled(scene, "absolute", FLAT, hpa.average_value("600m"))
    queue = Scaled(scene, "queue", FLAT, hpa.external("messages"))
    roomy = replace(FLAT, memory="8Gi", used=2 * GI)
    memory = Scaled(scene, "memory", roomy, hpa.utilization(40, "memory"))
    # 200Mi is 78.1% of the request, which the HPA tolerates.
    level = Scaled(scene, "level", FLAT, hpa.utilization(78, "memory"))
    twin = Scaled(scene, "twin", FLAT, with_hpa=False)
    twin.hpa["spec"]["scaleTargetRef"]["kind"] = "StatefulSet"
    scene.api.create(twin.hpa)
    learn(scene, one, absolute, queue, memory, level, twin)

    assert one.state() == HALVED
    assert one.cpu("proxy") == 23  # classic's: 20m plus 15%
    for unaffected in (absolute, queue, twin):
        assert unaffected.state() == (None, CLASSIC)
    assert level.state() == ("Fits", CLASSIC)
    assert memory.cpu() == CLASSIC
    # 2Gi is 40% of 5Gi. Classic's 2.36Gi would drive the HPA to its maximum.
    assert 5 * GI <= scene.memory_target("memory") < 6 * GI


def test_pods_do_not_grow_to_save_money_if_something_else_holds_the_replicas(scene):
    plain = Scaled(scene, "plain", HEAVY)
    metrics = (hpa.external("s0-kafka-orders"), hpa.utilization(60))
    keda = Scaled(scene, "keda", HEAVY, *metrics, with_hpa=False)
    owner = objects.new("keda.sh/v1alpha1", "ScaledObject", scene.name, "keda")
    owner["metadata"]["uid"] = "1"
    keda.hpa["metadata"]["name"] = "keda-hpa-orders"
    scene.api.create(objects.owned_by(owner, keda.hpa))
    held = Scaled(scene, "held", HEAVY)
    scene.api.patch(held.hpa, {"spec": {"behavior": {"scaleDown": {"selectPolicy": "Disabled"}}}})
    learn(scene, plain, keda, held)

    assert plain.state() == ("CheaperSize", 280)
    assert keda.state() == held.state() == ("Fits", 200)
    assert "HPA keda-hpa-orders" in keda.condition()["message"]
    assert scene.memory_target("keda") == target_for(HEAVY.used)


def test_a_native_sidecar_counts_and_gets_no_recommendation(scene):
    """The app uses a core in each pod. Alone, it could not be halved without two more pods."""
    web = Scaled(scene, "web", replace(IDLE, quiet=3))
    sidecar = objects.container("mesh", cpu="1") | {"restartPolicy": "Always"}
    for i, old in enumerate(web.pods):
        pod = objects.pod(scene.name, f"meshed-{i}", web.workload.labels, web.workload.containers)
        pod["spec"]["initContainers"] = [sidecar]
        pod["status"]["initContainerStatuses"] = [objects.running_status("mesh")]
        web.pods[i] = scene.api.create(objects.owned_by(web.workload.controller, pod))
        scene.api.delete(old)
    learn(scene, web)
    assert list(scene.recommendations("web")) == ["app"]
    assert web.state() == HALVED
    # 1020m is 34% of 3 cores, and 51% of 2. The history tells that, if the HPA's status does not.
    assert status(scene)["web"]["hpa"]["replicas_after"] == 3
    web.report(34)
    said = status(scene)["web"]["hpa"]
    assert (said["replicas_after"], *span(said["outlook"]["target"])) == (3, 3, 3)


def test_the_targets_stand_at_zero_replicas(scene):
    web = Scaled(scene, "web", FLAT)
    start(scene)
    play(scene, web)
    eventually(web.state, HALVED)
    scene.api.patch(web.workload.controller, {"spec": {"replicas": 0}})
    for pod in list(web.pods):
        scene.remove_pod(web.workload, pod)
    scene.snug.wait_loops(3)
    assert web.state() == HALVED
    scene.restart("SIGTERM", "--with-hpas")
    eventually(web.state, HALVED)


def test_prometheus_gives_a_day_of_demand_at_once(scene, prometheus):
    web = Scaled(scene, "web", FLAT)
    times = range(NOW - 2 * DAY, NOW + 1, MINUTE)
    for pod in map(objects.name_of, web.pods):
        prometheus.write(past.steady(scene.name, pod, times, memory=FLAT.used))
    start(scene, "--seed-from-prometheus", f"--prometheus-address={prometheus.url}")
    eventually(web.state, HALVED)
