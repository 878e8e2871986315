"""The demo's script. A step is a function of the Demo, listed in STEPS."""

import contextlib
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from testbed.api import Json
from testbed.command import CommandError
from testbed.control_plane import ControlPlane
from testbed.demo.player import Player
from testbed.demo.recording import RecordedPod, Recording, Requests, WorkloadId
from testbed.demo.screen import Screen, progress_bar, show_cpu, show_memory
from testbed.namespace import recommendations_of
from testbed.objects import CHECKPOINT, VPA, VPA_API
from testbed.recommender import Recommender
from testbed.units import DAY

_FRAMES = 16
# With more workloads than this, tables are shown only once.
_SMALL_CLUSTER = 12


@dataclass
class Demo:
    screen: Screen
    plane: ControlPlane
    recording: Recording
    player: Player
    snug: Recommender

    def get_vpa(self) -> tuple[str, str]:
        """A kubectl command that lists the VPAs, and its output."""
        first, *others = self.player.namespaces
        args = ["get", "vpa", *(["-A"] if others else ["-n", first])]
        return shlex.join(["kubectl", *args]), self.plane.kubectl(*args)

    def recommendations(self) -> dict[WorkloadId, dict[str, Json]]:
        return {
            WorkloadId(vpa["metadata"]["namespace"], vpa["metadata"]["name"]): found
            for vpa in self.plane.api.items(VPA_API, VPA)
            if (found := recommendations_of(vpa))
        }


def play_usage(demo: Demo) -> None:
    recording, screen = demo.recording, demo.screen
    length = recording.end - recording.start
    screen.step(f"Playing {length / DAY:.1f} days of usage through the metrics API")
    small = len(recording.workloads) <= _SMALL_CLUSTER
    if small and not screen.live:
        screen.command(*demo.get_vpa())
    for frame in range(1, _FRAMES + 1):
        elapsed = length * frame // _FRAMES
        demo.player.play_until(recording.start + elapsed, demo.snug)
        progress = f"{progress_bar(frame / _FRAMES)} day {elapsed / DAY:.1f}"
        progress += f", {demo.player.rows_played:,} samples"
        if screen.live and frame < _FRAMES:
            screen.frame("{}\n$ {}\n{}".format(progress, *demo.get_vpa()))
        elif frame % 4 == 0:
            screen.say(progress)
            if small and frame == 4:
                screen.command(*demo.get_vpa())


def require_recommendations(demo: Demo) -> None:
    # A container with no samples gets the minimum, so only its checkpoint tells that usage counted.
    def lacking() -> list[WorkloadId]:
        sampled = {
            WorkloadId(saved["metadata"]["namespace"], saved["spec"]["vpaObjectName"])
            for saved in demo.plane.api.items(VPA_API, CHECKPOINT)
            if saved["status"].get("totalSamplesCount")
        }
        return sorted(demo.recording.workloads.keys() - (sampled & demo.recommendations().keys()))

    demo.snug.wait_loops(5)
    with contextlib.suppress(TimeoutError):
        demo.snug.wait_for("recommendations", lambda: not lacking())
    demo.screen.command(*demo.get_vpa())
    if missing := lacking():
        names = ", ".join("/".join(workload) for workload in missing)
        raise CommandError(f"no recommendation from usage for {names}")


def _kill_container(demo: Demo, pod: RecordedPod, container: str) -> None:
    name = pod.workload.name
    namespace = demo.player.namespaces[pod.workload.namespace]
    demo.screen.step(f"A {name} pod runs out of memory between two samples, and is killed")
    before = namespace.memory_target(name, container)
    demo.player.oom_kill(pod, container)
    demo.snug.wait_for("a higher target", lambda: namespace.memory_target(name, container) > before)
    after = namespace.memory_target(name, container)
    change = " to ".join(show_memory(str(size)) for size in (before, after))
    demo.screen.say(f"Snug raised its memory target from {change}.")


def kill_containers(demo: Demo) -> None:
    for pod, container in demo.recording.oom_kills:
        _kill_container(demo, pod, container)


def compare_with_requests(demo: Demo) -> None:
    demo.screen.step("What each container requests, and what Snug recommends")
    rows = [["WORKLOAD", "CONTAINER", "CPU", "", "MEMORY", ""]]
    recommendations = demo.recommendations()
    for workload, containers in sorted(recommendations.items()):
        for name, entry in containers.items():
            asked = demo.recording.workloads[workload].get(name, Requests())
            cpu = [show_cpu(asked.cpu), f"-> {show_cpu(entry['target']['cpu'])}"]
            memory = [show_memory(asked.memory), f"-> {show_memory(entry['target']['memory'])}"]
            rows.append(["/".join(workload), name, *cpu, *memory])
    demo.screen.table(rows)
    total = len(demo.recording.workloads)
    demo.screen.say(f"\n{len(recommendations)} of {total} workloads have a recommendation.")


STEPS: list[Callable[[Demo], None]] = [
    play_usage,
    require_recommendations,
    kill_containers,
    compare_with_requests,
]
