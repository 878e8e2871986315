"""`snug recommend` sees no cluster, and must still print patches that the API server takes."""

import json
import shlex

import pytest

from laptop import run
from planned import LATEST, STEP, TWO_DAYS, Site, app, size
from testbed.units import DAY, HOUR, quantity

LARGE = app("1 2Gi")
EARLIER = range(TWO_DAYS.start - DAY, LATEST - DAY - HOUR, STEP)


@pytest.fixture(scope="module")
def site(plane, prometheus):
    site = Site(plane, prometheus, "recommend-patches")
    site.add("guaranteed", app("1 2Gi", "1 2Gi"), app("70m 128Mi", "70m 128Mi", name="log"))
    site.add("meshed", LARGE, injected=[app("100m 128Mi", name="istio-proxy")])
    site.add("traced", LARGE, injected=[app("100m 128Mi", name="tracer")])
    site.add("huge", app("8 16Gi"))
    site.api.delete(site.add("gone", LARGE, times=EARLIER))
    site.add("weekly", LARGE, kind="CronJob", times=EARLIER)
    return site


def recommend(site, *flags):
    return run("recommend", "-n", site.name, *site.source(), *flags)


@pytest.fixture(scope="module")
def printed(site):
    return recommend(site, "-o", "kubectl")


def commands(printed, name):
    lines = map(shlex.split, printed.stdout.splitlines())
    return [line[1:] for line in lines if line[2].endswith(f"/{name}")]


def test_a_guaranteed_pod_stays_so_after_each_line(site, printed):
    lines = commands(printed, "guaranteed")
    assert len(lines) == 2
    for line in lines:
        pod = site.admit(json.loads(site.plane.kubectl(*line, "-ojson")))
        assert pod["status"]["qosClass"] == "Guaranteed"
    # The CPU limit stays a quarter above the usage.
    cpu, memory = size(pod)[1].split()
    assert (float(quantity(cpu)), memory) == (pytest.approx(0.625, rel=0.01), "1182Mi")


def test_a_known_proxy_is_left_out(site, printed):
    (line,) = commands(printed, "meshed")
    pod = site.admit(json.loads(site.plane.kubectl(*line, "-ojson")))
    assert (len(pod["spec"]["containers"]), size(pod)[0]) == (1, "587m 1182Mi")


def test_an_unknown_sidecar_spoils_only_its_own_line(site, printed):
    own, injected = commands(printed, "traced")
    with pytest.raises(RuntimeError, match="image: Required value"):
        site.plane.kubectl(*injected)
    assert size(site.admit(json.loads(site.plane.kubectl(*own, "-ojson"))))[0] == "587m 1182Mi"


def test_only_a_cronjob_is_patched_after_a_day_without_running(site, printed):
    assert (len(commands(printed, "gone")), len(commands(printed, "weekly"))) == (0, 1)
    assert f"no patch for Deployment {site.name}/gone" in printed.stderr
    (gone,) = json.loads(recommend(site, "-ojson", "--workload=gone").stdout)["workloads"]
    assert gone["patch"] is None


def test_a_namespace_whose_workloads_have_all_gone_gets_no_patch(plane, prometheus):
    site = Site(plane, prometheus, "recommend-emptied")
    site.api.delete(site.add("gone", LARGE, times=EARLIER))
    assert recommend(site, "-o", "kubectl").stdout == ""


def test_it_warns_where_a_plan_would_hold_back(site, printed):
    assert "a request falls by over half in 1 workload" in printed.stderr
    assert "a memory limit falls in 1 workload" in printed.stderr
    assert "`snug plan`" not in recommend(site, "--workload=weekly").stderr
