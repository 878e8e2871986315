"""Builds Snug, and shows it recommending on a real etcd and kube-apiserver on loopback."""

import argparse
import contextlib
import shlex
import shutil
import time
from pathlib import Path

from testbed import ROOT, command
from testbed.control_plane import ControlPlane
from testbed.demo.player import Player
from testbed.demo.screen import Screen
from testbed.demo.shop import shop_recording
from testbed.demo.stage import Demo
from testbed.demo.steps import STEPS
from testbed.demo.trace import COLUMNS, OPTIONAL_COLUMNS, read_trace
from testbed.metrics_server import MetricsServer
from testbed.recommender import FAST, Recommender, snug_binary


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/demo", description=__doc__)
    parser.add_argument("--once", action="store_true", help="exit after the results")
    parser.add_argument(
        "--trace",
        type=Path,
        metavar="FILE",
        help="play this CSV, plain or gzipped, in place of the built-in workloads; its columns are "
        f"{', '.join(COLUMNS)}, and optionally {' and '.join(OPTIONAL_COLUMNS)}",
    )
    parser.add_argument(
        "--reports",
        type=Path,
        default=ROOT / "out/demo",
        metavar="FOLDER",
        help="write the HTML pages here, in place of out/demo",
    )
    return parser.parse_args()


def stay_up(demo: Demo) -> None:
    demo.screen.step("The cluster stays up until Ctrl-C. In another terminal:")
    kubectl_folder = Path(shutil.which("kubectl") or "").parent
    demo.screen.say(
        f"export KUBECONFIG={shlex.quote(str(demo.plane.admin_kubeconfig))}\n"
        f'export PATH="$PATH":{shlex.quote(str(kubectl_folder))}  # if you have no kubectl\n'
        "kubectl describe vpa -A\n"
        f"{shlex.quote(str(snug_binary()))} status -A\n"
        f"curl http://{demo.snug.port.address}/metrics\n"
        f"tail -f {shlex.quote(str(demo.snug.log_path))}"
    )
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            demo.snug.require_running()
            time.sleep(1)
    demo.screen.step("Cleaning up")


def main() -> None:
    arguments = parse_arguments()
    screen = Screen()
    screen.step("Building Snug")
    command.build_snug()
    if arguments.trace:
        screen.step(f"Reading {arguments.trace}")
        recording = read_trace(arguments.trace)
    else:
        recording = shop_recording(end=int(time.time()))

    screen.step("Starting etcd and kube-apiserver")
    with ControlPlane() as plane:
        metrics = MetricsServer(plane)
        screen.step(f"Creating {len(recording.workloads)} workloads, each with a VPA")
        player = Player(plane.api, metrics, recording)
        screen.step("Starting Snug with the stock recommender's permissions, at 5 loops a second")
        snug = Recommender(plane, *FAST, "--recommender-interval=200ms")
        demo = Demo(screen, plane, recording, player, snug, arguments.reports.absolute())
        for step in STEPS:
            step(demo)
        if not arguments.once:
            stay_up(demo)


if __name__ == "__main__":
    command.run("tools/demo", main)
