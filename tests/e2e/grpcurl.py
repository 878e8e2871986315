"""Calls the gRPC API as people do: with grpcurl, which learns the methods through reflection."""

import json
import re
import subprocess

from testbed import ROOT
from testbed.process import Process, without_proxies
from testbed.waiting import PATIENCE_SECONDS

SERVICE = "snug.v1.Recommender"
# For a caller whom reflection would refuse before the method could.
PROTO = ("-import-path", str(ROOT / "api"), "-proto", "snug/v1/snug.proto")


def messages_in(text):
    """The whole JSON messages at the start of grpcurl's output."""
    return [json.loads(found) for found in re.findall(r"^\{(?:\}|\n.*?^\})", text, re.M | re.S)]


def address_of(snug):
    """Waits for a process started with port 0 to say where it listens."""
    return snug.wait_for("the API", lambda: re.search(r"API listens on (\S+)", snug.log()))[1]


class Watch(Process):
    def events(self):
        """Each as (type, name)."""
        return [
            (event["type"].removeprefix("TYPE_"), event.get("recommendation", {}).get("name"))
            for event in messages_in(self.log())
        ]

    def expect(self, *event):
        self.wait_for(f"the event {event}", lambda: event in self.events())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Grpcurl:
    def __init__(self, address, *options):
        self.address = address
        self.options = options or ("-plaintext",)

    def adding(self, *options):
        return Grpcurl(self.address, *self.options, *options)

    def run(self, *arguments, requests=None):
        data = [] if requests is None else ["-d", "@"]
        return subprocess.run(
            ["grpcurl", *self.options, *data, self.address, *arguments],
            input="".join(map(json.dumps, requests or [])),
            capture_output=True,
            text=True,
            env=without_proxies(),
            timeout=PATIENCE_SECONDS,
        )

    def stream(self, method, *requests):
        result = self.run(f"{SERVICE}/{method}", requests=requests)
        assert result.returncode == 0, result.stderr
        return messages_in(result.stdout)

    def call(self, method, **request):
        (reply,) = self.stream(method, request)
        return reply

    def refusal(self, method, **request):
        """The status code's name and the message."""
        result = self.run(f"{SERVICE}/{method}", requests=[request])
        found = re.search(r"Code: (\w+)\n *Message: (.*)", result.stderr)
        assert found, result
        return found[1], found[2]

    def names(self, **request):
        page = self.call("ListRecommendations", **request)
        return [entry["name"] for entry in page.get("recommendations", [])]

    def health(self):
        result = self.run("grpc.health.v1.Health/Check")
        return messages_in(result.stdout)[0]["status"] if result.returncode == 0 else None

    def watch(self, log_path, **request):
        """Returns once the first list is complete."""
        method = f"{SERVICE}/WatchRecommendations"
        command = ["grpcurl", *self.options, "-d", json.dumps(request), self.address, method]
        watch = Watch(command, log_path)
        watch.expect("SYNCED", None)
        return watch
