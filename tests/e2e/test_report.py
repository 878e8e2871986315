"""The HTML pages, in headless Chromium."""

import csv

import pytest

from laptop import published, run, snug
from pages import NAMES, has_ink
from scene import NOW
from testbed import nodes
from testbed.demo.trace import COLUMNS, OPTIONAL_COLUMNS
from testbed.objects import container
from testbed.units import DAY, GI, HOUR
from testbed.waiting import wait_for

MARKUP = "</script><!--<b id=made>bold</b>&amp;"


def backtest(tmp_path, names, times):
    """The page for workloads that use 500m and 1Gi. The nth requests n cores."""
    with (tmp_path / "trace.csv").open("w", newline="") as trace:
        rows = csv.writer(trace)
        rows.writerow(COLUMNS + OPTIONAL_COLUMNS)
        for cores, name in enumerate(names, 1):
            rows.writerows([t, "shop", name, name, name, 0.5, GI, cores, 2 * GI] for t in times)
    flags = [f"--trace={trace.name}", "--policy=classic", f"--html={tmp_path}/page.html"]
    run("backtest", *flags)
    return tmp_path / "page.html"


def test_sort_search_and_open_a_workload(scene, browser, tmp_path):
    published(scene, "api", container(cpu="1", memory="2Gi"))
    published(scene, "web", container(cpu="2", memory="4Gi"), replicas=2)
    published(scene, "cache", container(cpu="100m", memory="1Gi"))
    scene.workload("new", replicas=0)
    page = tmp_path / "report.html"
    snug(scene, "report", "-o", page, "--price-per-core-hour=0.1")
    browser.open(page)
    # 5.1 cores become 4 * 0.587, at 73 a month each.
    assert browser.texts(".figure")[:2] == ["$201", "\u221254%"]
    assert browser.texts(NAMES) == ["web", "api", "cache", "new"]

    cpu_requested = "th[scope=col]:nth-child(5) button"
    browser.click(cpu_requested)
    browser.click(cpu_requested)
    assert browser.texts(NAMES) == ["cache", "api", "web", "new"]
    browser.click("th[scope=col] button")
    assert browser.texts(NAMES) == ["api", "cache", "new", "web"]
    browser.type("input[type=search]", "NEEDS more")
    assert browser.texts(NAMES) == ["cache"]

    browser.click(NAMES)
    assert browser.texts("dialog h2") == [f"{scene.name}/cache"]
    assert len(browser.texts("dialog canvas")) == 2
    assert "511m, plus a 15% margin gives 587m" in browser.texts(".steps")[0]
    wait_for("the request's line", lambda: has_ink(browser, "--today"))
    browser.click("dialog button")
    wait_for("the dialog to close", lambda: not browser.texts("dialog"))


@pytest.mark.usefixtures("own_nodes")
def test_the_nodes_section(scene, browser, tmp_path):
    for name in ("a", "b"):
        nodes.add_node(scene.api, name, "4", "8Gi", {nodes.POOL_LABEL: "workers"})
    web = scene.workload("web", container(cpu="1", memory="6Gi"), kind="StatefulSet")
    scene.publish(web, cpu="500m", memory="1Gi")
    nodes.bind(scene.api, web.pods[0], "a")
    nodes.bind(scene.api, scene.workload("db", container(cpu="3", memory="2Gi")).pods[0], "b")
    page = tmp_path / "report.html"
    run("report", "-o", page, f"--kubeconfig={scene.plane.admin_kubeconfig}")
    browser.open(page)

    section = "main > section:last-child"
    assert browser.texts(f"{section} h2") == ["Nodes"]
    assert browser.texts(f"{section} .figure") == ["2", "0", "1"]
    assert browser.texts(f"{section} .bars .number") == ["2", "2", "1"]
    stays = "stays: not underutilized"
    assert browser.texts(f"{section} td") == [
        *("a", "workers", "25.0%", "75.0%", stays, "12.5%", "12.5%", "could go"),
        *("b", "workers", "75.0%", "25.0%", stays, "75.0%", "25.0%", stays),
    ]
    browser.click(f"{section} td")
    assert browser.texts("dialog h3") == ["Today", "Right-sized", "Only memory keeps it"]
    assert browser.texts("dialog section p")[1:] == [
        f"It could go, by moving {scene.name}/web-1 to b.",
        "The autoscaler would consider it with 2.00Gi less requested. "
        f"Recommendations achieve that. {scene.name}/web-1: 6.00Gi to 1.00Gi.",
    ]


def test_names_stay_text_in_the_dark(browser, tmp_path):
    browser.open(backtest(tmp_path, [MARKUP], range(NOW - 2 * DAY, NOW, HOUR)), dark=True)
    background = "return getComputedStyle(document.body).backgroundColor"
    assert browser.evaluate(background) == "rgb(14, 18, 24)"
    assert browser.texts(NAMES) == [MARKUP]
    browser.click(NAMES)
    assert browser.texts("dialog h3") == [f"Container {MARKUP}"]
    assert browser.texts("#made") == []
    wait_for("the policy's line", lambda: has_ink(browser, "--classic"))


def test_five_thousand_workloads_show_a_page_at_a_time(browser, tmp_path):
    names = [f"web-{n}" for n in range(1, 5001)]
    browser.open(backtest(tmp_path, names, range(NOW - 2 * DAY, NOW, 8 * HOUR)))
    assert browser.texts(NAMES) == names[:-51:-1]
    browser.click(".pager button + button")
    assert browser.texts(NAMES)[0] == "web-4950"
    browser.type("input[type=search]", "web-4321")
    assert browser.texts(".count") == ["1 of 5,000 workloads"]
    browser.click(NAMES)
    assert browser.texts("dialog h2") == ["shop/web-4321"]
