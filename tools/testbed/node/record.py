"""Records what a real kubelet reports, into tests/recordings/."""

import argparse
import json
import time
from concurrent.futures import ThreadPoolExecutor

from testbed import ROOT, command
from testbed.api import Json, collection_path
from testbed.namespace import Namespace
from testbed.node.deployment import Deployment
from testbed.node.node import Node
from testbed.node.scenarios import ALONE, SCENARIOS
from testbed.units import MI

RECORDINGS = ROOT / "tests/recordings"


class Watch:
    """Collects every change from now on."""

    def __init__(self, node: Node, kind: str, namespace: str, selector: str = "") -> None:
        self._api = node.api
        self._path = f"{collection_path('v1', kind, namespace)}?fieldSelector={selector}"
        since = self._api.call("GET", self._path)["metadata"]["resourceVersion"]
        self._kubectl = node.plane.spawn(
            "kubectl",
            f"--kubeconfig={node.plane.admin_kubeconfig}",
            "get",
            f"--raw={self._path}&watch=1&resourceVersion={since}",
        )

    def finish(self) -> list[Json]:
        """The events up to the present state, without managedFields."""
        present = self._api.call("GET", self._path)["items"]
        marks = ['"resourceVersion":"{resourceVersion}"'.format(**o["metadata"]) for o in present]

        def whole_lines() -> str:
            return self._kubectl.log().rpartition("\n")[0]

        self._kubectl.wait_for(
            "a watch to catch up", lambda: all(m in whole_lines() for m in marks)
        )
        events = [json.loads(line) for line in whole_lines().splitlines()]
        self._kubectl.kill()
        for event in events:
            del event["object"]["metadata"]["managedFields"]
        return events


def record(node: Node, name: str) -> None:
    began = time.monotonic()
    namespace = Namespace(node.api, name).name
    pods = Watch(node, "Pod", namespace)
    evictions = Watch(node, "Event", namespace, "reason=Evicted")
    deployed: list[Deployment] = []

    def deploy(**pod_spec: object) -> Deployment:
        deployed.append(Deployment(node, namespace, "web", **pod_spec))
        return deployed[-1]

    SCENARIOS[name](deploy)
    (web,) = deployed
    uid = web.pod()["metadata"]["uid"]  # and not the pod that replaces an evicted one
    events = [event for event in pods.finish() if event["object"]["metadata"]["uid"] == uid]
    events += evictions.finish()
    # One etcd numbers the changes of both kinds.
    events.sort(key=lambda event: int(event["object"]["metadata"]["resourceVersion"]))
    lines = [json.dumps(event, separators=(",", ":")) + "\n" for event in events]
    (RECORDINGS / f"{name}.jsonl").write_text("".join(lines))

    report = [f"{name}: {len(events)} events in {time.monotonic() - began:.0f} s"]
    for kill in web.kills():
        limit = f"{kill.limit / MI:g}Mi" if kill.limit else "memory"
        report.append(f"  {kill.container_id[:21]} killed at the {kill.cgroup}'s {limit}")
    print("\n".join(report), flush=True)
    web.delete()


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/test node --record", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(SCENARIOS)}")
    names = parser.parse_args().names or list(SCENARIOS)
    if unknown := set(names) - set(SCENARIOS):
        parser.error(f"no scenario is called {', '.join(sorted(unknown))}; see --help")
    # The node stops first, which ends the scenarios that are still waiting on it.
    with ThreadPoolExecutor(max_workers=3) as pool, Node() as node:
        try:
            list(pool.map(lambda name: record(node, name), [n for n in names if n not in ALONE]))
            for name in ALONE.intersection(names):
                record(node, name)
        except Exception:
            print(node.describe())
            raise


command.run("tools/test node --record", main)
