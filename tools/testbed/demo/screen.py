"""How the demo looks: colour and redrawing on a terminal, plain lines elsewhere."""

import os
import shutil
import sys
import textwrap

from testbed.units import GI, MI, quantity


class Screen:
    def __init__(self) -> None:
        self.live = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        self._colour = self.live and not os.environ.get("NO_COLOR")
        self._frame_height = 0

    def step(self, title: str) -> None:
        self._print("\n" + self._styled("1;36", f"==> {title}"))

    def say(self, text: str) -> None:
        self._print(textwrap.indent(text.rstrip(), "    "))

    def command(self, line: str, output: str) -> None:
        self.say(self._styled("1", f"$ {line}") + "\n" + output)

    def frame(self, text: str) -> None:
        """On a terminal, replaces the previous frame, and is itself replaced by any other text."""
        if not self.live:
            return
        width, height = shutil.get_terminal_size()
        lines = [f"    {line}"[: width - 1] for line in text.splitlines()[: height - 1]]
        self._print("\n".join(lines))
        self._frame_height = len(lines)

    def _styled(self, style: str, text: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._colour else text

    def _print(self, text: str) -> None:
        erase = f"\x1b[{self._frame_height}F\x1b[J" if self._frame_height else ""
        self._frame_height = 0
        print(erase + text)


def progress_bar(fraction: float) -> str:
    return f"[{'#' * round(fraction * 30):.<30}]"


def show_memory(text: str) -> str:
    if not text:
        return "-"
    size = float(quantity(text))
    return f"{size / GI:.1f}Gi" if size >= GI else f"{size / MI:.0f}Mi"
