"""OOM kills as the kernel logged them, which a pod's status does not always match."""

import re
from typing import NamedTuple


class Kill(NamedTuple):
    pod_uid: str
    container_id: str  # as in a status: containerd://...
    cgroup: str  # whose limit was hit: "container", "pod" or "node"
    limit: int | None  # that limit in bytes; None if the machine ran out


def kills(dmesg: str) -> list[Kill]:
    """Oldest first, and one for each run of a container."""
    found: dict[str, Kill] = {}
    for report in dmesg.split("invoked oom-killer")[1:]:
        victim = re.search(r"task_memcg=(/kubepods\S*/pod([\w-]+))/(\w+),", report)
        if not victim:
            continue
        pod_path, pod_uid, container = victim.groups()
        full = re.search(r"oom_memcg=([^,]+)", report)
        levels = {f"{pod_path}/{container}": "container", pod_path: "pod"}
        cgroup = levels.get(full[1], "node") if full else "node"
        usage = re.search(r"memory: usage \d+kB, limit (\d+)kB", report)
        limit = int(usage[1]) * 1024 if usage else None
        found.setdefault(container, Kill(pod_uid, f"containerd://{container}", cgroup, limit))
    return list(found.values())
