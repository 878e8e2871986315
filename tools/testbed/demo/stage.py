"""What the demo's steps act on."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from testbed.api import Json
from testbed.command import snug_output
from testbed.control_plane import ControlPlane
from testbed.demo.player import Player
from testbed.demo.recording import Recording, WorkloadId
from testbed.demo.screen import Screen
from testbed.namespace import recommendations_of
from testbed.objects import VPA, VPA_API
from testbed.recommender import Recommender

PRICES = ("--price-per-core-hour=0.032", "--price-per-gib-hour=0.004")
# With more workloads than this, tables are shown only once, and a diff only in sum.
_SMALL_CLUSTER = 12


@dataclass
class Demo:
    screen: Screen
    plane: ControlPlane
    recording: Recording
    player: Player
    snug: Recommender
    reports: Path  # a folder

    @property
    def is_small(self) -> bool:
        return len(self.recording.workloads) <= _SMALL_CLUSTER

    @property
    def env(self) -> dict[str, str]:
        """For a subcommand to run as the cluster's administrator."""
        return {"KUBECONFIG": str(self.plane.admin_kubeconfig)}

    def run_snug(self, *args: str) -> str:
        return snug_output(*args, env=self.env)

    def show_snug(self, *args: str) -> None:
        self.screen.command(shlex.join(["snug", *args]), self.run_snug(*args))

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
