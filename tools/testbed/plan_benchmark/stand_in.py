"""Answers Snug's queries in Prometheus's place, with made-up series that it encodes only once.

It evaluates no PromQL: it goes by the first metric in a query, and by its namespace and pods.
"""

import functools
import json
import math
import random
import re
from collections import defaultdict
from collections.abc import Callable
from urllib.parse import parse_qsl, urlsplit

from testbed.http_server import Exchange, HttpServer
from testbed.plan_benchmark.fleet import LIMITS, REQUESTS, Deployment
from testbed.time_series import CPU_METRIC, MEMORY_METRIC
from testbed.units import DAY, MI

# By metric, as the functions that Snug applies give it, at a load from 0.5 to 25.
_USAGE: dict[str, Callable[[float], float]] = {
    CPU_METRIC: lambda load: load / 20,
    MEMORY_METRIC: lambda load: int((200 + 80 * load) * MI),
    "container_cpu_cfs_throttled_periods_total": lambda load: load / 5000,
    "container_memory_total_active_file_bytes": lambda load: int(10 * load * MI),
    "container_memory_rss": lambda load: int((200 + 70 * load) * MI),
}
_SIZES = {
    "kube_pod_container_resource_requests": REQUESTS,
    "kube_pod_container_resource_limits": LIMITS,
}


def _matched(query: str, label: str) -> str:
    """What the query's first matcher of `label` asks for, if it has one."""
    found = re.search(rf'\b{label}=~?"([^"]+)"', query)
    return found[1] if found else ""


def _metric(query: str) -> str:
    found = re.search(r"\b(?:container|kube)_\w+", query)
    return found[0] if found else ""


@functools.lru_cache(maxsize=1000)
def _values(metric: str, resource: str, shape: int, times: range) -> bytes:
    """A daily cycle with noise, to as many digits as Prometheus writes."""
    noise = random.Random(shape)

    def value(time: int) -> float:
        if metric in _SIZES:
            return _SIZES[metric][resource]
        load = (shape + 1) * (1.5 + math.sin(time * math.tau / DAY))
        return _USAGE[metric](load * noise.uniform(0.8, 1))

    return ",".join(f'[{time},"{value(time)}"]' for time in times).encode()


class StandIn(HttpServer):
    def __init__(self, fleet: list[Deployment]) -> None:
        self._namespaces: dict[str, dict[str, Deployment]] = defaultdict(dict)  # by pod
        for deployment in fleet:
            self._namespaces[deployment.namespace] |= dict.fromkeys(deployment.pods, deployment)
        self.reply_sizes: list[int] = []
        super().__init__(self._answer)

    def _answer(self, exchange: Exchange) -> None:
        url = urlsplit(exchange.path)
        form = dict(parse_qsl(url.query) + parse_qsl(exchange.body.decode()))
        match url.path.removeprefix("/api/v1/"):
            case "query_range":
                data = [b'{"resultType":"matrix","result":[', *self._matrix(form), b"]}"]
            case "query":
                data = [b'{"resultType":"vector","result":[]}']
            case "series":
                data = [json.dumps(self._series(form["match[]"])).encode()]
            case "label/namespace/values":
                data = [json.dumps(list(self._namespaces)).encode()]
            case _:
                data = [b"[]"]
        body = b"".join([b'{"status":"success","data":', *data, b"}"])
        self.reply_sizes.append(len(body))
        exchange.reply(200, body)

    def _series(self, selector: str) -> list[dict[str, str]]:
        metric, namespace = _metric(selector), _matched(selector, "namespace")
        found = []
        for pod, deployment in self._namespaces.get(namespace, {}).items():
            replica_set = deployment.replica_set
            if metric == "kube_pod_owner":
                own = {"pod": pod, "owner_kind": "ReplicaSet", "owner_name": replica_set}
            elif metric == "kube_replicaset_owner":
                own = {"replicaset": replica_set, "owner_kind": "Deployment"}
                own["owner_name"] = deployment.name
            elif metric in _USAGE or metric in _SIZES:
                own = {"pod": pod, "container": "app"}
            else:
                break
            found.append({"__name__": metric, "namespace": namespace} | own)
        return found

    def _matrix(self, form: dict[str, str]) -> list[bytes]:
        query = form["query"]
        metric = _metric(query)
        if metric not in _USAGE and metric not in _SIZES:
            return []
        start, end, step = (int(float(form[name])) for name in ("start", "end", "step"))
        times, resource = range(start, end + 1, step), _matched(query, "resource")
        pods = self._namespaces.get(_matched(query, "namespace"), {})
        chosen = _matched(query, "pod")
        parts: list[bytes] = []
        for pod in chosen.split("|") if chosen else pods:
            head = (
                f'{"," if parts else ""}{{"metric":{{"container":"app","pod":"{pod}"}},"values":['
            )
            parts += [head.encode(), _values(metric, resource, pods[pod].shape, times), b"]}"]
        return parts
