"""The demo's script. A step is a function of the Demo, listed in STEPS."""

import contextlib
import json
from collections.abc import Callable

from testbed.command import CommandError
from testbed.demo.capacity import schedule_pods
from testbed.demo.plan import plan_and_verify
from testbed.demo.recording import RecordedPod, WorkloadId
from testbed.demo.screen import progress_bar, show_memory
from testbed.demo.stage import PRICES, Demo
from testbed.demo.trace import write_trace
from testbed.objects import CHECKPOINT, VPA_API
from testbed.units import DAY

_FRAMES = 16


def play_usage(demo: Demo) -> None:
    recording, screen = demo.recording, demo.screen
    length = recording.end - recording.start
    screen.step(f"Playing {length / DAY:.1f} days of usage through the metrics API")
    if demo.is_small and not screen.live:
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
            if demo.is_small and frame == 4:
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


def show_capacity(demo: Demo) -> None:
    count = schedule_pods(demo.plane.api)
    demo.screen.step(f"Today's requests fill {count} nodes. How many do the recommendations free?")
    demo.show_snug("capacity")


def show_status(demo: Demo) -> None:
    def explained() -> bool:
        items = json.loads(demo.run_snug("status", "-A", "-o", "json"))["items"]
        return all(item["cpu"]["explained"] and item["memory"]["explained"] for item in items)

    # Checkpoints follow statuses by a few loops. If one never does, the commands say so.
    with contextlib.suppress(TimeoutError):
        demo.snug.wait_for("checkpoints", explained, seconds=15)
    demo.screen.step("What each container requests, and what Snug recommends")
    demo.show_snug("status", "-A")
    total = len(demo.recording.workloads)
    demo.screen.say(f"\n{len(demo.recommendations())} of {total} workloads have a recommendation.")


def explain_one(demo: Demo) -> None:
    killed = [pod.workload for pod, _ in demo.recording.oom_kills]
    workload = min(killed or demo.recording.workloads)
    demo.screen.step("Why those numbers?")
    demo.show_snug("explain", workload.name, "-n", workload.namespace)


def write_reports(demo: Demo) -> None:
    demo.reports.mkdir(parents=True, exist_ok=True)
    trace = demo.plane.new_path("usage.csv")
    write_trace(demo.recording, trace)
    demo.run_snug("backtest", f"--trace={trace}", f"--html={demo.reports}/backtest.html", *PRICES)
    demo.run_snug("report", f"--output={demo.reports}/report.html", *PRICES)


def list_pages(demo: Demo) -> None:
    demo.screen.step("Three pages to open in a browser, with made-up prices")
    for command in ("plan --html", "backtest --html", "report"):
        demo.screen.say(f"snug {command:<18}{demo.reports / command.split()[0]}.html")


STEPS: list[Callable[[Demo], None]] = [
    play_usage,
    require_recommendations,
    kill_containers,
    show_capacity,
    show_status,
    explain_one,
    write_reports,
    plan_and_verify,
    list_pages,
]
