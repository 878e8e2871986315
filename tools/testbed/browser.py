"""Headless Chromium, driven over WebDriver's HTTP protocol."""

import contextlib
import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, Self

from testbed.api import Json
from testbed.process import Port, Process

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
]


class NoBrowserError(Exception):
    """Chromium or its driver is not installed."""


def _find(setting: str, *names: str) -> str:
    for name in [os.environ[setting]] if os.environ.get(setting) else names:
        if path := shutil.which(name):
            return path
    raise NoBrowserError(f"there is no {names[0]}; install it, or name it in ${setting}")


class Browser:
    """Runs until the end of its `with` block. Elements are named by CSS selectors."""

    def __init__(self) -> None:
        chromium = _find("SNUG_CHROMIUM", "chromium", "chromium-browser", "google-chrome")
        chromedriver = _find("SNUG_CHROMEDRIVER", "chromedriver")
        with contextlib.ExitStack() as cleanup:
            scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            directory = Path(cleanup.enter_context(scratch))
            self._port = Port()
            cleanup.callback(self._port.release)
            driver = Process([chromedriver, f"--port={self._port.number}"], directory / "log")
            cleanup.callback(driver.kill)
            self._root = ""
            driver.wait_for("chromedriver", self._ready)

            flags = [*_FLAGS, f"--user-data-dir={directory}/profile"]
            flags += ["--no-sandbox"] if os.geteuid() == 0 else []  # it will not start otherwise
            capabilities = {
                "goog:chromeOptions": {"binary": chromium, "args": flags},
                "goog:loggingPrefs": {"browser": "ALL"},
            }
            session = self._call("POST", "/session", capabilities={"alwaysMatch": capabilities})
            self._root = f"/session/{session['sessionId']}"
            cleanup.callback(self._call, "DELETE", "")
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def open(self, page: Path, *, dark: bool = False, size: tuple[int, int] = (1360, 900)) -> None:
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self._devtools("Emulation.setEmulatedMedia", {"features": [scheme]})
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": False}
        self._devtools("Emulation.setDeviceMetricsOverride", metrics)
        self._call("POST", "/url", url=page.absolute().as_uri())

    def click(self, selector: str) -> None:
        self._call("POST", f"{self._element(selector)}/click")

    def type(self, selector: str, text: str) -> None:
        self._call("POST", f"{self._element(selector)}/value", text=text)

    def texts(self, selector: str) -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        texts: list[str] = self.evaluate(script, selector)
        return texts

    def evaluate(self, script: str, *args: object) -> Any:
        return self._call("POST", "/execute/sync", script=script, args=args)

    def console(self) -> list[str]:
        """The messages since the last call."""
        return [entry["message"] for entry in self._call("POST", "/se/log", type="browser")]

    def _ready(self) -> bool:
        try:
            return bool(self._call("GET", "/status")["ready"])
        except ConnectionError:
            return False

    def _devtools(self, command: str, parameters: Json) -> None:
        self._call("POST", "/goog/cdp/execute", cmd=command, params=parameters)

    def _element(self, selector: str) -> str:
        found = self._call("POST", "/element", using="css selector", value=selector)
        return f"/element/{found[_ELEMENT]}"

    def _call(self, method: str, path: str, /, **body: object) -> Any:
        payload = json.dumps(body).encode() if method == "POST" else b""
        code, reply = self._port.request(method, self._root + path, payload)
        value = json.loads(reply)["value"]
        if code != 200:
            raise RuntimeError(f"WebDriver {method} {path}: {value['message']}")
        return value
