"""--use-external-metrics, through the aggregation layer."""

import json
from urllib.parse import parse_qs

import pytest

from expected import HALF_A_CORE_AND_1GI
from scene import NOW, eventually
from testbed import objects, rbac
from testbed.aggregation import serve_api
from testbed.units import timestamp

API = "external.metrics.k8s.io/v1beta1"
FLAGS = [
    "--use-external-metrics",
    "--external-metrics-cpu-metric=CPU_usage",
    "--external-metrics-memory-metric=memory_usage",
]


def item(value, **labels):
    return {"metricLabels": labels, "timestamp": timestamp(NOW), "value": value}


@pytest.fixture(scope="module")
def replies(plane):
    """By metric and selector: a list of items, or a body as it is. Others fail."""
    replies = {}

    def answer(exchange):
        path, _, query = exchange.path.partition("?")
        if path == f"/apis/{API}":
            listed = {"kind": "APIResourceList", "groupVersion": API, "resources": []}
            return exchange.reply(200, json.dumps(listed).encode())
        reply = replies.get((path.split("/")[-1], *parse_qs(query).get("labelSelector", [])))
        if reply is None:
            return exchange.reply(500 if query else 404, b"no such series", "text/plain")
        body = reply if isinstance(reply, bytes) else json.dumps({"items": reply}).encode()
        return exchange.reply(200, body)

    serve_api(plane, API, answer)
    rule = rbac.rule(["external.metrics.k8s.io"], "cpu_usage memory_usage", "list")
    yield replies, rule
    name = "v1beta1.external.metrics.k8s.io"
    plane.api.delete(objects.new("apiregistration.k8s.io/v1", "APIService", None, name))


def test_one_bad_pod_or_reply_leaves_the_other_samples(scene, replies):
    served, rule = replies
    rbac.grant(scene.api, scene.account.user, [rule])
    for name in ("web", "old", "broken", "garbled"):
        scene.workload(name)
    served |= {
        ("cpu_usage", "app=web,pod=web-1"): [
            item("lots", container="other"),
            item("9"),
            item("500m", container="app", name="1f3a"),
        ],
        ("memory_usage", "app=web,pod=web-1"): [item("1Gi", container="app")],
        ("cpu_usage", "app=old,pod=old-2"): [item("500m", name="app")],
        ("cpu_usage", "app=garbled,pod=garbled-4"): b'{"items": [',
        ("memory_usage", "app=garbled,pod=garbled-4"): [item("1Gi", name="app")],
    }
    scene.start(*FLAGS)
    eventually(lambda: scene.target("web"), HALF_A_CORE_AND_1GI)
    eventually(lambda: scene.target("old"), {"cpu": "587m", "memory": "250Mi"})
    eventually(lambda: scene.target("garbled"), {"cpu": "25m", "memory": "1238659775"})
    assert scene.snug.metric("snug_feed_rejected_objects_total", feed="metrics") > 0
    assert scene.snug.metric("snug_feed_failures_total", feed="metrics") == 0
    assert "Skipped an external metric of pod" in scene.snug.log()


def test_a_fetch_fails_when_every_request_does(scene, replies):
    rbac.grant(scene.api, scene.account.user, [replies[1]])
    scene.workload("unknown")
    snug = scene.start(*FLAGS)
    snug.wait_for("the advice", lambda: "check the metrics adapter" in snug.log())


def test_the_chart_grants_just_the_named_metrics(scene, replies, install):
    served, _ = replies
    scene.workload("chart")
    served["cpu_usage", "app=chart,pod=chart-1"] = [item("500m", container="app")]
    served["memory_usage", "app=chart,pod=chart-1"] = [item("1Gi", container="app")]
    release = install(externalMetrics={"cpu": "CPU_usage", "memory": "memory_usage"})
    release.start()
    eventually(lambda: scene.target("chart"), HALF_A_CORE_AND_1GI)
    assert {("list", "cpu_usage"), ("list", "memory_usage")} <= release.granted()
