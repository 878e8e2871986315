"""A plan as a table, as CSV and as Markdown."""

import csv
import re

import pytest

from oversized import OPERATOR, Oversized
from testbed import hpa, objects
from testbed.api import collection_path
from testbed.units import GI

UNDONE = "/queue would undo an edit here; make the change there."


@pytest.fixture(scope="module")
def shop(plane, prometheus):
    return Oversized(plane, prometheus, "formats")


def sections(table):
    """By title, the lines of each, with "|" between the cells."""
    blocks = [re.sub("(?<=[^ \n])  +", "|", block).splitlines() for block in table.split("\n\n")]
    return {title: [line.strip() for line in lines] for title, *lines in blocks}


def test_the_table_leads_with_risks_and_counts_only_safe_changes(shop):
    table = shop.plan("--group-by=team")
    found = sections(table)
    assert list(found)[1:7] == [
        "At risk (1)",
        "Safe to change (1)",
        "Needs review (2)",
        "Waiting for more history (1)",
        "Injected sidecars, which no patch or saving includes (1)",
        "Totals by team, with the safe changes",
    ]
    assert found["At risk (1)"][1] == "formats/bare|needs review|no CPU request; no memory request"
    _, change, step = found["Safe to change (1)"]
    assert change == "formats/web|app|4 -> 2|none|8Gi -> 4Gi|8Gi|$350"
    assert re.match(r"a step towards \d{3}m of CPU and 1\d{3}Mi of memory", step)
    assert OPERATOR + UNDONE in found["Needs review (2)"]
    assert 'sidecar.istio.io/proxyCPU: "500m"' in table
    # Two pods of 4 + 1 cores and 8 + 1 GiB.
    totals = found["Totals by team, with the safe changes"]
    assert totals[2].startswith("front_end|2|1|1|1|10.0 -> 6.00|18.0Gi -> 10.0Gi|$861|$350|-$")
    assert totals[3] == "data|2|0|0|1|4.10|8.12Gi|$359|$0.00|$175"
    assert "free 4.00 cores of CPU and 8.00Gi of memory, worth $350 a month" in table
    for hint in ("kube-state-metrics", "-o kubectl", "--write DIR", "snug verify plan.json"):
        assert hint in table


def test_the_table_gives_an_hpas_replicas(plane, prometheus):
    scaled = Oversized(plane, prometheus, "scaled")
    web = objects.new("apps/v1", "Deployment", scaled.name, "web")
    scaled.api.create(hpa.autoscaler(web, 2, 10, hpa.utilization(60)))
    # At half the size a pod uses 510m of 3 cores, far below the target.
    assert "    HPA web: stays at 2 pods (2 to 10 allowed)\n" in scaled.plan()


def test_csv_has_a_row_for_each_container_and_no_formula(shop):
    lines = shop.plan("-o", "csv", "--group-by=team").splitlines()
    rows = {(row["workload"], row["container"]): row for row in csv.DictReader(lines, strict=True)}
    assert len(rows) == len(lines) - 1 == 5
    want = {
        "group": "front_end",
        "status": "safe",
        "replicas": "2",
        "cpu_request_cores": "4",
        "cpu_request_cores_after": "2",
        "cpu_limit_cores_after": "",
        "memory_request_bytes_after": str(4 * GI),
        "memory_limit_bytes_after": str(8 * GI),
    }
    assert {column: rows["web", "app"][column] for column in want} == want
    assert [row["monthly_saving"] for row in rows.values() if row["monthly_saving"]] == ["350.40"]
    assert rows["queue", "app"]["monthly_saving_if_reviewed"] == "175.20"
    assert float(rows["bare", "app"]["monthly_saving_if_reviewed"]) < 0
    assert rows["queue", "app"]["reasons"] == f"'{OPERATOR}{UNDONE}"
    proxy = rows["web", "istio-proxy"]
    assert (proxy["injected"], proxy["cpu_request_cores_after"]) == ("true", "0.5")
    assert "sidecar.istio.io/proxyMemory=512Mi" in proxy["annotations"]


def test_markdown_keeps_text_as_text(shop):
    text = shop.plan("-o", "markdown", "--group-by=team")
    assert r"| formats/web | app | 4 → 2 | none | 8Gi → 4Gi | 8Gi | \$350 | a step towards" in text
    assert r"=1+1\|\<b\>\*@&#8203;all\*\</b\>/queue" in text
    assert r"| front\_end |" in text
    tables = [block for block in text.split("\n\n") if block.startswith("|")]
    assert len(tables) == 6
    for table in tables:
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1


def test_markdown_fits_a_pull_request(plane, prometheus):
    crowd = Oversized(plane, prometheus, "crowd")
    for number in range(260):  # their names alone are 65,780 characters
        name = f"{number:x>253}"
        crowd.api.create(objects.controller("Deployment", crowd.name, name, {"app": str(number)}))
    text = crowd.plan("-o", "markdown")
    crowd.api.request("DELETE", collection_path("apps/v1", "Deployment", crowd.name))
    assert 40_000 < len(text) < 65_536
    left_out = int(re.search(r"And (\d+) more", text)[1])
    assert text.count("There is no history of its usage.") + left_out == 261
    assert "| crowd/web |" in text
    assert "### Totals by namespace" in text
