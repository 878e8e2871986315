"""The chart's alerts and dashboard, in a real Prometheus that scrapes Snug."""

import json
import re
from urllib.parse import urlencode

from scene import eventually, hour_of
from testbed import ROOT, objects
from testbed.api import collection_path
from testbed.prometheus import Prometheus

OPERATOR = "monitoring.coreos.com"


def ask(prometheus, path, **parameters):
    code, body = prometheus.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
    assert code == 200, body
    return json.loads(body)["data"]


def test_alerts_and_dashboard(scene, install, tmp_path):
    for kind in ("ServiceMonitor", "PrometheusRule"):
        scene.api.create(objects.custom_resource_definition(OPERATOR, kind, scalable=False))
        scene.plane.wait_until_served(collection_path(f"{OPERATOR}/v1", kind))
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
    shadow = scene.start("--shadow")

    rule_file = tmp_path / "rules.yml"
    rule_file.write_text(json.dumps(release.get(f"{OPERATOR}/v1", "PrometheusRule")["spec"]))
    # The labels that the Prometheus Operator would give.
    targets = [
        {"targets": [process.port.address], "labels": {"job": job, "namespace": scene.name}}
        for job, process in [(release.name, snug), ("snug-shadow", shadow)]
    ]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(rule_file)],
        "scrape_configs": [{"job_name": "pods", "static_configs": targets}],
    }
    with Prometheus(config=json.dumps(config)) as prometheus:

        def rules():
            return [r for group in ask(prometheus, "rules")["groups"] for r in group["rules"]]

        def active():
            return {rule["name"] for rule in rules() if rule["alerts"]}

        def select(query):
            return ask(prometheus, "query", query=query)["result"]

        eventually(lambda: len(select("snug_leader")), 2)
        eventually(lambda: {rule["health"] for rule in rules()}, {"ok"})
        eventually(active, set())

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
        eventually(active, {"SnugNoUsageMetrics"})
        snug.kill()
        eventually(lambda: "SnugNoLeader" in active(), True)
