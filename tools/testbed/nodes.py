"""Nodes without kubelets, and pods on them."""

from testbed import objects
from testbed.api import Api, Json, object_path
from testbed.objects import Labels

POOL_LABEL = "eks.amazonaws.com/nodegroup"


def node(name: str, cpu: str, memory: str, labels: Labels) -> Json:
    """A ready one."""
    room = {"cpu": cpu, "memory": memory, "pods": "110"}
    ready = [{"type": "Ready", "status": "True"}]
    result = objects.new("v1", "Node", None, name)
    result["metadata"]["labels"] = labels
    return result | {"status": {"capacity": room, "allocatable": room, "conditions": ready}}


def add_node(
    api: Api, name: str, cpu: str, memory: str, labels: Labels, taints: list[Json] | None = None
) -> Json:
    # This also lifts the not-ready taint that the server gives every new node.
    return api.patch(api.create(node(name, cpu, memory, labels)), {"spec": {"taints": taints}})


def bind(api: Api, pod: Json, node_name: str) -> None:
    """Does the scheduler's part."""
    target = {"kind": "Node", "name": node_name}
    binding = objects.new("v1", "Binding", None, objects.name_of(pod), target=target)
    api.call("POST", f"{object_path(pod)}/binding", binding)
