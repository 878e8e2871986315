"""Nodes for the demo's pods: as many as their present requests need."""

import math

from testbed import nodes
from testbed.api import Api, Json
from testbed.units import GI, quantity

_CORES = 4
_GIBIBYTES = 16


def _requests(pod: Json, resource: str) -> float:
    return sum(
        float(quantity(container["resources"].get("requests", {}).get(resource, "0")))
        for container in pod["spec"]["containers"]
    )


def schedule_pods(api: Api) -> int:
    """Packs the pods onto new nodes, largest first. Returns how many nodes that took."""
    pods = sorted(api.items("v1", "Pod"), key=lambda pod: -_requests(pod, "cpu"))
    free: list[tuple[float, float]] = []
    for pod in pods:
        cpu, memory = _requests(pod, "cpu"), _requests(pod, "memory") / GI
        fitting = (i for i, room in enumerate(free) if cpu <= room[0] and memory <= room[1])
        index = next(fitting, len(free))
        name = f"node-{index + 1}"
        if index == len(free):
            size = (max(_CORES, math.ceil(cpu)), max(_GIBIBYTES, math.ceil(memory)))
            nodes.add_node(api, name, str(size[0]), f"{size[1]}Gi", {nodes.POOL_LABEL: "workers"})
            free.append(size)
        free[index] = (free[index][0] - cpu, free[index][1] - memory)
        nodes.bind(api, pod, name)
    return len(free)
