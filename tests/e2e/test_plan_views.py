"""What `status` and `report` take from the plan's analysis."""

import json

import pytest

from laptop import MEMORY, published, snug
from planned import Site, app
from scene import NOW, stored_history
from testbed import objects
from testbed.units import GI, HOUR, timestamp


@pytest.fixture(scope="module")
def site(plane):
    site = Site(plane, None, "plan-views")
    for name, mode, requests in (
        ("plain", "Off", "1 2Gi"),
        ("first", "Off", "- -"),
        ("updated", "Recreate", "1 2Gi"),
    ):
        target = site.add(name, app(requests))
        vpa = site.api.create(
            objects.vpa(site.name, name, target, updatePolicy={"updateMode": mode})
        )
        history = stored_history(GI, lastSampleStart=timestamp(NOW - HOUR))
        site.api.create(objects.checkpoint(site.name, name, "app", history))
        entry = {"containerName": "app", "target": {"cpu": "587m", "memory": str(MEMORY)}}
        site.api.patch_status(vpa, {"recommendation": {"containerRecommendations": [entry]}})
    site.add("calm", app("1 2Gi"), replicas=2)
    site.add("bare", app("- 2Gi"), kind="StatefulSet")
    site.add("killed", app("1 2Gi", "- 2Gi"))
    site.oom_kill(site.pods["killed"][0], NOW - HOUR)
    return site


@pytest.fixture(scope="module")
def status(site):
    return json.loads(snug(site, "status", "-ojson").stdout)


def test_status_holds_back_only_what_a_person_would_copy(site, status):
    held = {item["vpa"]: item.get("held_back") for item in status["items"]}
    reason = "Its pods go from BestEffort to Burstable, and then need room on a node."
    assert held == {"plain": None, "first": [reason], "updated": None}
    assert site.plan()["first"]["reasons"] == [reason]


def test_status_has_the_risks_of_workloads_with_no_vpa(status):
    assert {own["workload"]: own["risks"] for own in status["risks_without_vpa"]} == {
        "Deployment/killed": ["1 OOM kill"],
        "StatefulSet/bare": ["no CPU request"],
    }
    assert status["pods_without_vpa"] == 4


def test_the_table_and_the_page_say_both(site, browser, tmp_path):
    snug(site, "report", "-o", tmp_path / "report.html")
    browser.open(tmp_path / "report.html")
    page = browser.evaluate("return document.body.innerText")
    for text in (page, snug(site, "status").stdout):
        said = " ".join(text.split())
        assert "Review plan-views/first before you copy its targets: Its pods go" in said
        assert "At risk, with no VPA: Deployment/killed in plan-views: 1 OOM kill." in said
        assert "leave out 4 pods with no VPA" in said
    assert browser.texts(".figure")[-1] == "2"


def test_a_risk_with_no_vpa_does_not_bear_on_the_exit_code(scene):
    published(scene, "web", app("1 2Gi"))
    scene.api.delete(scene.workload("bare", app()).vpa)
    assert "Deployment/bare" in snug(scene, "status", "--fail-on-risk").stdout
