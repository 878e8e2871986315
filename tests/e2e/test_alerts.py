"""The chart's alerts and dashboard, in a real Prometheus that scrapes Snug or is given its past."""

import json
import re
from urllib.parse import urlencode

import pytest

from chart import CHART
from scene import NOW, eventually, hour_of
from testbed import ROOT
from testbed.prometheus import Prometheus
from testbed.time_series import TimeSeries
from testbed.units import HOUR, MINUTE

OPERATOR = "monitoring.coreos.com"


def ask(prometheus, path, **parameters):
    code, body = prometheus.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
    assert code == 200, body
    return json.loads(body)["data"]


def rules_of(prometheus):
    return [rule for group in ask(prometheus, "rules")["groups"] for rule in group["rules"]]


def test_alerts_and_dashboard(scene, install, tmp_path):
    for kind in ("ServiceMonitor", "PrometheusRule"):
        scene.plane.define(OPERATOR, kind)
    on = {"serviceMonitor": True, "alerts": True, "dashboard": True, "labels": {"release": "prom"}}
    release = install(monitoring=on)

    monitor = release.get(f"{OPERATOR}/v1", "ServiceMonitor")
    service = release.get("v1", "Service")
    assert monitor["metadata"]["labels"]["release"] == "prom"
    assert (
        monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    )
    assert monitor["spec"]["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]

    web = scene.workload("web")
    snug = release.start()
    scene.play(hour_of(web.pods))
    standby = release.launch()
    standby.wait_for("a standby", lambda: standby.metric("snug_feed_attempts_total", feed="leases"))
    shadow = scene.start("--shadow")

    rule_file = tmp_path / "rules.yml"
    rule_file.write_text(json.dumps(release.get(f"{OPERATOR}/v1", "PrometheusRule")["spec"]))
    # The labels that the Prometheus Operator would give.
    targets = [
        {"targets": [process.port.address], "labels": {"job": job, "namespace": scene.name}}
        for job, process in [(release.name, snug), (release.name, standby), ("snug-shadow", shadow)]
    ]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(rule_file)],
        "scrape_configs": [{"job_name": "pods", "static_configs": targets}],
    }
    with Prometheus(config=json.dumps(config)) as prometheus:

        def rules():
            return rules_of(prometheus)

        def active():
            return {rule["name"] for rule in rules() if rule["alerts"]}

        def select(query):
            return ask(prometheus, "query", query=query)["result"]

        eventually(lambda: len(select("snug_leader")), 3)
        eventually(lambda: {rule["health"] for rule in rules()}, {"ok"})
        eventually(lambda: len(select("count_over_time(snug_leader[1m]) > 2")), 3)
        # Between batches, the metrics server's replies are empty.
        eventually(active, {"SnugEmptyUsageMetrics"})

        dashboard = json.loads(release.get("v1", "ConfigMap")["data"]["snug.json"])
        queries = [rule["query"] for rule in rules()] + [
            target["expr"].replace("$__rate_interval", "1m").replace('="$job"', '=~"snug.*"')
            for panel in dashboard["panels"]
            for target in panel["targets"]
        ]
        for query in queries:
            select(query)  # it must parse
            selectors = re.findall(r"\w+\{.*?\}", query)
            assert selectors
            for selector in selectors:  # with its labels, so that those are checked too
                eventually(lambda s=selector: s if select(s) else "no such series", selector)

        manual = (ROOT / "docs/operate.md").read_text()
        assert [rule["name"] for rule in rules() if rule["name"] not in manual] == []

        scene.metrics_server.available = False
        eventually(active, {"SnugEmptyUsageMetrics", "SnugNoUsageMetrics"})
        standby.kill()
        snug.kill()
        eventually(lambda: "SnugNoLeader" in active(), True)


MINUTES = range(NOW - 2 * HOUR, NOW + 1, MINUTE)


def series(metric, pod, value, **labels):
    """`value` is a number, or a function of the minute from 0 to 120."""
    values = [value(i) if callable(value) else value for i in range(len(MINUTES))]
    return TimeSeries(metric, labels | {"pod": pod}, MINUTES, values)


def each_minute(first=0, last=120, by=1):
    """A counter that rises from one minute to another."""
    return lambda minute: by * (min(max(minute, first), last) - first)


def failures(pod, feed, *span):
    return series("snug_feed_failures_total", pod, each_minute(*span), feed=feed)


def writes(result, by):
    return series("snug_writes_total", "a", each_minute(by=by), kind="status", result=result)


HEALTHY = [
    series("snug_leader", "a", 1),
    series("snug_leader", "b", 0),
    series("snug_loops_total", "a", each_minute()),
    series("snug_loops_total", "b", 0),
    series("process_start_time_seconds", "a", 1),
    writes("ok", 80),
]
# Each replaces or adds series of HEALTHY, and must fire just the alert that it names.
STORIES = {
    "a leader and a standby": (None, []),
    "a failover": (
        None,
        [
            series("snug_leader", "a", lambda minute: minute < 110),
            series("snug_leader", "b", lambda minute: minute > 111),
            series("snug_loops_total", "a", each_minute(last=110)),
            series("snug_loops_total", "b", each_minute(112)),
            series("process_start_time_seconds", "a", each_minute(110, 111)),
        ],
    ),
    "brief failures": (None, [failures("a", "metrics", 117), failures("a", "pods", 110, 112)]),
    "one write in 17 fails": (None, [writes("error", 5)]),
    "two standbys": ("SnugNoLeader", [series("snug_leader", "a", 0)]),
    "two leaders": (
        "SnugManyLeaders",
        [series("snug_leader", "b", 1), series("snug_loops_total", "b", each_minute())],
    ),
    "no more loops": ("SnugStalled", [series("snug_loops_total", "a", each_minute(last=95))]),
    "crashes": ("SnugRestarting", [series("process_start_time_seconds", "a", lambda m: m // 15)]),
    "an outage that outlasts a leader": (
        "SnugNoUsageMetrics",
        [failures("a", "metrics", 100, 115), failures("b", "metrics", 115)],
    ),
    "one empty reply": (
        None,
        [series("snug_empty_metrics_replies_total", "a", each_minute(114, 115))],
    ),
    "an adapter with no source": (
        "SnugEmptyUsageMetrics",
        [series("snug_empty_metrics_replies_total", "a", each_minute(95))],
    ),
    "a lost permission": ("SnugFeedFailing", [failures("a", "pods", 100)]),
    "one write in 5 fails": ("SnugWritesFailing", [writes("error", 20)]),
    "a backlog": ("SnugWriteBacklog", [series("snug_write_backlog", "a", 4000, kind="status")]),
    "damage": ("SnugUnreadableCheckpoints", [series("snug_unreadable_checkpoints", "a", 1)]),
    "a typo": (
        "SnugBrokenTargets",
        [series("vpa_recommender_vpa_objects_count", "a", 1, unsupported_config="true")],
    ),
}


@pytest.fixture(scope="module")
def with_rules():
    config = {"rule_files": [str(CHART / "files/alerts.yaml")]}
    with Prometheus(config=json.dumps(config)) as prometheus:
        yield prometheus


def test_each_alert_has_a_story(with_rules):
    named = {alert for alert, _ in STORIES.values()}
    assert named == {None, *(rule["name"] for rule in rules_of(with_rules))}


@pytest.mark.parametrize("story", STORIES)
def test_what_fires_after(with_rules, story):
    alert, changes = STORIES[story]
    told = {(s.metric, *sorted(s.labels.items())): s for s in HEALTHY + changes}
    with_rules.write(s._replace(labels=s.labels | {"job": story}) for s in told.values())

    def fires(rule):
        """Whether one of its series has been there for the whole of its `for`."""
        query = rule["query"].replace('job="snug"', f'job="{story}"')
        wait = int(rule["duration"])
        found = ask(with_rules, "query_range", query=query, start=NOW - wait, end=NOW, step=MINUTE)
        return any(len(one["values"]) == wait // MINUTE + 1 for one in found["result"])

    assert [rule["name"] for rule in rules_of(with_rules) if fires(rule)] == [alert] * bool(alert)
