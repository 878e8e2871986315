"""The node's real usage, for the stand-in metrics server."""

import http.client
import json
from datetime import datetime

from testbed.node.node import Node
from testbed.pod_metrics import Sample, Usage


def samples(node: Node) -> list[Sample]:
    """Like metrics-server, it leaves out what the kubelet has not measured or does not answer."""
    try:
        summary = json.loads(node.kubelet("/stats/summary?only_cpu_and_memory=true"))
    except (OSError, http.client.HTTPException):
        return []
    found = []
    for pod in summary.get("pods") or []:
        measured = [
            c
            for c in pod.get("containers") or []
            if "usageNanoCores" in c.get("cpu", {}) and c.get("memory", {}).get("workingSetBytes")
        ]
        if not measured:
            continue
        usage = {
            c["name"]: Usage(c["cpu"]["usageNanoCores"] / 1e9, c["memory"]["workingSetBytes"])
            for c in measured
        }
        time = max(datetime.fromisoformat(c["cpu"]["time"]) for c in measured).timestamp()
        found.append(Sample(pod["podRef"]["namespace"], pod["podRef"]["name"], int(time), usage))
    return found
