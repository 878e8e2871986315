"""What happens in each recording. tests/recordings/README.md says what came of it."""

import time
from collections.abc import Callable
from typing import Protocol

from testbed.node.deployment import Deployment
from testbed.node.workload import container


class Deploy(Protocol):
    def __call__(self, **pod_spec: object) -> Deployment: ...


def kill_then_resize(deploy: Deploy) -> None:
    web = deploy(containers=[container("memory=60", "wait", "memory=150", limit="100Mi")])
    web.wait_until_running()
    time.sleep(130)  # so that this is no death at start-up
    web.resume()
    web.wait_until_running(restarts=1)
    web.resize_memory("237Mi")


def crash_loop_while_resizing(deploy: Deploy) -> None:
    web = deploy(containers=[container("wait", "memory=280", limit="100Mi")])
    for restarts in range(5):
        web.wait_until_running(restarts=restarts)
        if size := {2: "242Mi", 4: "588Mi"}.get(restarts):
            web.resize_memory(size)
        web.resume()
    web.wait_for_line("done")


def crash_loop_resized_while_stopped(deploy: Deploy) -> None:
    web = deploy(containers=[container("memory=280", limit="100Mi")])

    def wait_for_kill(restarts: int) -> None:
        def ended() -> bool:
            status = web.status()
            # A resize that is in force ends the loop.
            return status.get("restartCount", 0) >= restarts and (
                "running" not in status["state"] or web.printed("done")
            )

        web.wait_for(f"the end of run {restarts}", ended)

    for restarts, size in ((1, "242Mi"), (3, "588Mi")):
        wait_for_kill(restarts)
        web.resize_memory(size)
    wait_for_kill(web.status()["restartCount"] + 2)


def init_container_loop(deploy: Deploy) -> None:
    setup = container("memory=100", "exit=0", name="setup", limit="60Mi")
    web = deploy(initContainers=[setup], containers=[container("memory=20", limit="100Mi")])
    web.wait_for_back_off("setup", restarts=2)


def native_sidecar_loop(deploy: Deploy) -> None:
    proxy = container("wait", "memory=100", name="proxy", limit="60Mi")
    web = deploy(
        initContainers=[proxy | {"restartPolicy": "Always"}],
        containers=[container("memory=20", limit="100Mi")],
    )
    web.wait_until_running()
    for restarts in range(3):
        web.wait_until_running("proxy", restarts=restarts)
        web.resume("proxy")
    web.wait_for_back_off("proxy", restarts=2)


def pod_level_limit(deploy: Deploy) -> None:
    web = deploy(
        resources={"requests": {"cpu": "10m", "memory": "400Mi"}, "limits": {"memory": "400Mi"}},
        containers=[container("memory=60", "wait", "memory=500") | {"resources": {}}],
    )
    web.resume()
    web.wait_until_running(restarts=1)


def infeasible_resize(deploy: Deploy) -> None:
    web = deploy(containers=[container("memory=60", "wait", "memory=150", limit="100Mi")])
    web.wait_until_running()
    web.resize(requests={"memory": "8Gi"}, limits={"memory": "8Gi"})
    web.wait_for("a refusal", lambda: web.condition("PodResizePending").get("reason"))
    web.resume()
    web.wait_until_running(restarts=1)


def start_error(deploy: Deploy) -> None:
    # The second container makes room in the pod's cgroup for the sandbox.
    other = container(name="other", limit="50Mi")
    web = deploy(containers=[container("memory=20", limit="1Mi"), other])
    web.wait_for_back_off(restarts=2)


def eviction(deploy: Deploy) -> None:
    app = container("memory=20", "wait", "memory=1900", request="50Mi")
    helper = container("memory=30", name="helper", request="20Mi")
    web = deploy(containers=[app, helper])
    web.wait_for_line("done", "helper")
    web.resume()
    web.wait_for("the eviction", lambda: web.pod()["status"]["phase"] in ("Failed", "Succeeded"))


Scenario = Callable[[Deploy], None]

SCENARIOS: dict[str, Scenario] = {
    scenario.__name__.replace("_", "-"): scenario
    for scenario in (
        kill_then_resize,
        crash_loop_while_resizing,
        crash_loop_resized_while_stopped,
        init_container_loop,
        native_sidecar_loop,
        pod_level_limit,
        infeasible_resize,
        start_error,
        eviction,
    )
}
# These disturb other pods, so they run last, one at a time.
ALONE = {"eviction"}
