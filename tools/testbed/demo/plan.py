"""The demo of a team that changes requests in git: a plan, its diff, and a check days later."""

import json
import shlex
import time
from pathlib import Path

from testbed.command import CommandError
from testbed.demo.checkout import git, write_checkout
from testbed.demo.history import Sizes, series_of
from testbed.demo.recording import Requests, WorkloadId
from testbed.demo.stage import PRICES, Demo
from testbed.prometheus import Prometheus
from testbed.recommender import run_snug
from testbed.units import DAY, timestamp

_BEFORE = 8 * DAY
_AFTER = 2 * DAY
_EXIT_REGRESSED = 3


def _apply(demo: Demo, checkout: Path) -> None:
    flags = ["--server-side", "--force-conflicts", "--validate=false", "--recursive"]
    demo.plane.kubectl("apply", *flags, "--filename", checkout)


def _live_sizes(demo: Demo) -> Sizes:
    return {
        WorkloadId(own["metadata"]["namespace"], own["metadata"]["name"]): {
            container["name"]: Requests(**container["resources"].get("requests", {}))
            for container in own["spec"]["template"]["spec"]["containers"]
        }
        for own in demo.plane.api.items("apps/v1", "Deployment")
    }


def _plan(demo: Demo, checkout: Path, saved: Path) -> None:
    recording, screen = demo.recording, demo.screen
    screen.step(
        "For teams that change requests in git: a plan, from Prometheus and with no VPA needed"
    )
    with Prometheus() as prometheus:
        now = int(time.time())
        prometheus.write(series_of(recording, recording.workloads, "old", length=_BEFORE, end=now))
        command = ["plan", f"--prometheus-address={prometheus.url}"]
        table = demo.run_snug(*command, *PRICES, f"--html={demo.reports / 'plan.html'}")
        screen.command("snug plan", table)

        screen.step("Snug makes the safe changes in the team's checkout")
        done = run_snug(*command, *PRICES, "-q", "-o", "json", "--write", checkout, env=demo.env)
    if done.returncode:
        raise CommandError(f"snug plan failed: {done.stderr.strip()}")
    saved.write_text(done.stdout)
    screen.command(
        f"snug plan --write {shlex.quote(str(checkout))} -o json > plan.json", done.stderr
    )
    diff = ["diff", "-U2" if demo.is_small else "--stat"]
    screen.command(shlex.join(["git", *diff]), git(checkout, *diff, "--no-ext-diff", "--no-color"))


def _verify(demo: Demo, saved: Path) -> None:
    """Nobody waits for days, so the plan and its history move into the past instead."""
    recording, now = demo.recording, int(time.time())
    demo.screen.step(
        "The change is applied, and the last two days of usage are played again. Did it hold?"
    )
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"time": timestamp(now - _AFTER)}))
    with Prometheus() as prometheus:
        prometheus.write(
            series_of(recording, recording.workloads, "old", length=_BEFORE, end=now - _AFTER)
        )
        prometheus.write(series_of(recording, _live_sizes(demo), "new", length=_AFTER, end=now))
        done = run_snug("verify", saved, f"--prometheus-address={prometheus.url}", env=demo.env)
    if done.returncode not in (0, _EXIT_REGRESSED):
        raise CommandError(f"snug verify failed: {done.stderr.strip()}")
    demo.screen.command("snug verify plan.json", done.stdout)


def plan_and_verify(demo: Demo) -> None:
    checkout, saved = demo.plane.new_path("checkout"), demo.plane.new_path("plan.json")
    write_checkout(checkout, demo.recording, demo.player.replicas())
    _apply(demo, checkout)
    _plan(demo, checkout, saved)
    _apply(demo, checkout)
    _verify(demo, saved)
