"""The page of `snug plan --html`, in headless Chromium."""

import pytest

from oversized import OPERATOR, Oversized
from pages import NAMES, has_ink
from testbed.waiting import wait_for

WORKLOADS = "main > section:first-child"
GROUPS = "main > section:last-child"
NONE = "\u2013"


@pytest.fixture(scope="module")
def page(plane, prometheus, tmp_path_factory):
    path = tmp_path_factory.mktemp("plan") / "plan.html"
    Oversized(plane, prometheus, "page").plan("--group-by=team", f"--html={path}")
    return path


def open_workload(browser, page, name):
    browser.open(page)
    browser.type("input[type=search]", name)
    browser.click(NAMES)
    assert browser.texts("dialog h2") == [f"page/{name}"]


def test_risks_come_first_and_only_safe_changes_are_the_saving(browser, page):
    browser.open(page)
    # 4 of 14.1 cores, and 8 of 26.125 GiB.
    assert browser.texts(".figure") == ["1", "1", "$350", "\u221228%", "\u221231%"]
    assert browser.texts(f"{WORKLOADS} {NAMES}") == ["bare", "web", "queue", "fresh"]
    assert browser.texts(f"{WORKLOADS} tbody tr:nth-child(3) td") == [
        *("queue", "page", "data", "needs review", ""),
        *("4", "2", "\u221250%", "8Gi", "4Gi", "\u221250%", NONE, "$175"),
    ]
    assert browser.texts(".pill.bad") == ["no CPU request +1"]
    assert browser.texts(f"{GROUPS} {NAMES}") == ["front_end", "data"]
    assert "kube-state-metrics" in "".join(browser.texts(".note"))


def test_usage_is_drawn_against_the_old_and_the_new_size(browser, page):
    open_workload(browser, page, "web")
    titles = ["Container app", "Injected sidecar istio-proxy"]
    assert browser.texts("dialog h3") == titles
    assert len(browser.texts("dialog canvas")) == 4
    for colour in ("--today", "--adaptive"):
        wait_for(f"the line in {colour}", lambda colour=colour: has_ink(browser, colour))
    assert browser.texts(".u-label")[5:9] == ["usage", "old request", "new request", "limit"]
    notes = browser.texts(".steps li")
    assert notes[0].startswith("Request: 4 → 2, a step towards ")
    assert 'sidecar.istio.io/proxyCPU: "500m"' in notes


def test_reasons_stay_text(browser, page):
    open_workload(browser, page, "queue")
    assert browser.texts("dialog section p")[0].startswith(f"{OPERATOR}/queue would undo")
    assert browser.texts("dialog b") == []


def test_a_workload_with_no_history_has_no_charts(browser, page):
    open_workload(browser, page, "fresh")
    assert browser.texts("dialog p") == ["Plan: waits.", "There is no history of its usage."]
    assert browser.texts("dialog canvas") == []
