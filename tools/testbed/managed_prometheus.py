"""Front ends that hold a real Prometheus to the published limits of managed services.

Where a limit can be read in two ways, they take the stricter.
"""

import json
import re
from urllib.parse import urlencode

from testbed.aws import Aws
from testbed.gateway import Gateway, Parameters
from testbed.http_server import Exchange
from testbed.prometheus import Prometheus
from testbed.units import DAY, HOUR, MINUTE

TOKEN = "hush-token"
Answer = tuple[int, bytes]

_UNITS = {"ms": 0.001, "s": 1, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY, "y": 365 * DAY}


def _error(code: int, message: str) -> Answer:
    return code, json.dumps({"status": "error", "errorType": "bad_data", "error": message}).encode()


def _promql(asked: Parameters) -> list[str]:
    """The queries and selectors, with their strings emptied."""
    texts = asked.get("query", []) + asked.get("match[]", [])
    return [re.sub(r'"(\\.|[^"\\])*"', '""', text) for text in texts]


def _names_no_metric(promql: str) -> bool:
    return bool(re.search(r"(?<![\w:])\{(?!__name__=\")|__name__(=~|!)", promql))


def _span(asked: Parameters) -> float:
    """The seconds that a request reads, its range selectors included."""
    ranges = [
        sum(int(count) * _UNITS[unit] for count, unit in re.findall(r"(\d+)([a-z]+)", text))
        for text in re.findall(r"\[(\w+)\]", "".join(_promql(asked)))
    ]
    start, end = (float(asked.get(name, ["0"])[0]) for name in ("start", "end"))
    return end - start + max(ranges, default=0)


class FrontEnd(Gateway):
    """`address` is for --prometheus-address. `refused` has the endpoint of each refusal."""

    prefix = ""

    def __init__(self, prometheus: Prometheus) -> None:
        super().__init__(prometheus, self.prefix)
        self.address = self.url + self.prefix
        self.refused: list[str] = []
        self.intercept = self._serve_api

    def authenticate(self, exchange: Exchange) -> Answer | None:
        return None if exchange.headers["Authorization"] == f"Bearer {TOKEN}" else (401, b"")

    def refusal(self, exchange: Exchange, endpoint: str, asked: Parameters) -> Answer | None:
        return None

    def fetch(self, endpoint: str, asked: Parameters) -> Answer:
        return self._prometheus.request("GET", f"/api/v1/{endpoint}?{urlencode(asked, True)}")

    def _serve_api(self, exchange: Exchange, asked: Parameters) -> bool:
        endpoint = exchange.path.partition("?")[0].partition("/api/v1/")[2]
        refusal = self.authenticate(exchange) or self.refusal(exchange, endpoint, asked)
        if refusal:
            self.refused.append(endpoint)
        exchange.reply(*(refusal or self.fetch(endpoint, asked)))
        return True


class Google(FrontEnd):
    """GoogleCloudPlatform/prometheus-engine, issue 1601 and pull request 527."""

    prefix = "/v1/projects/test/location/global/prometheus"

    def refusal(self, exchange: Exchange, endpoint: str, asked: Parameters) -> Answer | None:
        if unknown := asked.keys() - {
            "query",
            "time",
            "start",
            "end",
            "step",
            "timeout",
            "match[]",
        }:
            message = f'Unknown name "{min(unknown)}": Cannot bind query parameter.'
            error = {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}
            return 400, json.dumps({"error": error}).encode()
        if any(map(_names_no_metric, _promql(asked))):
            return _error(400, "=~ is an unsupported matchtype for the __name__ label")
        return None


class Azure(FrontEnd):
    """Azure Monitor's "Query Prometheus metrics by using the API and PromQL"."""

    def refusal(self, exchange: Exchange, endpoint: str, asked: Parameters) -> Answer | None:
        promql = _promql(asked)
        if endpoint.startswith("label/") and endpoint != "label/__name__/values":
            return _error(400, "only the values of __name__ are listed")
        if len(promql) > 1 or any(map(_names_no_metric, promql)):
            return _error(400, "a query must be scoped to one metric")
        if endpoint == "series" and re.search("[=!]~", promql[0]):
            return _error(400, "regular expressions are not supported")
        if endpoint.startswith("query") and _span(asked) > 32 * DAY:
            return _error(400, "Timestamps must be valid and time range cannot exceed 32 days.")
        return None

    def fetch(self, endpoint: str, asked: Parameters) -> Answer:
        if endpoint == "series" and _span(asked) > 12 * HOUR:
            asked = asked | {"start": [str(float(asked["end"][0]) - 12 * HOUR)]}
        if endpoint.startswith("label"):
            asked = {name: asked[name] for name in asked.keys() - {"start", "end"}}
        code, body = super().fetch(endpoint, asked)
        # The case of what comes back is not promised.
        return code, body.lower() if endpoint == "series" else body


class Amazon(FrontEnd):
    """Signed requests, and the limits on time in robusta-dev/krr, issue 522."""

    prefix = "/workspaces/ws-test"
    region = "eu-west-1"

    def __init__(self, prometheus: Prometheus, aws: Aws) -> None:
        self._aws = aws
        super().__init__(prometheus)

    def authenticate(self, exchange: Exchange) -> Answer | None:
        if self._aws.accepts(exchange, self.region, "aps"):
            return None
        # Like Amazon's, it repeats the request, session token and all.
        return 403, json.dumps({"message": f"No such signature for {exchange.headers}"}).encode()

    def refusal(self, exchange: Exchange, endpoint: str, asked: Parameters) -> Answer | None:
        if _span(asked) > 95 * DAY or (endpoint != "query_range" and _span(asked) >= 32 * DAY):
            return _error(422, "queries with long day range are only supported for range queries")
        return None


class RbacProxy(FrontEnd):
    """kube-rbac-proxy for an account that may only `get`, behind an ingress that limits URLs."""

    def refusal(self, exchange: Exchange, endpoint: str, asked: Parameters) -> Answer | None:
        if exchange.command != "GET":
            return 403, b"Forbidden (user=reader, verb=create, resource=pods, subresource=)"
        return (414, b"URI Too Long") if len(exchange.path) > 8192 else None
