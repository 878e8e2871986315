"""`snug plan` under LimitRanges and quotas. The API server's admission is the judge."""

import pytest

from planned import LATEST, Site, app
from testbed import nodes
from testbed.api import ApiError
from testbed.units import HOUR, MI
from testbed.waiting import wait_for

REVIEW = "--include-review"


@pytest.fixture
def site(scene, prometheus):
    return Site(scene.plane, prometheus, scene.name)


def refusal(site, controller):
    """Why the API server refuses its pod; empty if it does not."""
    try:
        site.admit(controller)
    except ApiError as error:
        return str(error)
    return ""


def quota(site, hard):
    """Plays its controller once. From then on, admission counts the pods."""
    status = {"hard": hard, "used": dict.fromkeys(hard, "0")}
    site.create("v1", "ResourceQuota", "budget", spec={"hard": hard}, status=status)
    too_large = {"spec": {"template": {"spec": {"containers": [app("1k 1Ti", "1k 1Ti")]}}}}
    wait_for("the quota to hold", lambda: "exceeded quota" in refusal(site, too_large))


def test_defaults_count_as_the_present_size(site):
    defaults = {"default": {"cpu": "2", "memory": "1Gi"}}
    defaults["defaultRequest"] = {"cpu": "1", "memory": "512Mi"}
    site.limit_range({"type": "Container", **defaults})
    site.add("light", app(), memory=200 * MI)
    site.add("heavy", app(), memory=1000 * MI)
    plan = site.plan()
    assert plan["light"]["risks"] == []
    assert plan.outcome("light") == ("Burstable", "600m 256Mi", "2 1Gi")
    # A request alone would be above the default limit, and refused.
    assert plan.outcome("heavy")[:2] == ("Burstable", "600m 1280Mi")


def test_a_pod_that_is_guaranteed_by_default_stays_so(site):
    site.limit_range({"type": "Container", "default": {"cpu": "1", "memory": "2Gi"}})
    site.add("web", app())
    assert site.plan().outcome("web") == ("Guaranteed", "650m 1280Mi", "650m 1280Mi")


def test_a_minimum_and_a_ratio_bound_a_cut(site):
    bounds = {"min": {"cpu": "730m"}, "maxLimitRequestRatio": {"memory": "3"}}
    site.limit_range({"type": "Container", **bounds})
    site.add("web", app("1 2Gi", "- 4Gi"))
    # 730m, and a third of 4Gi, each rounded up.
    assert site.plan().outcome("web") == ("Burstable", "750m 1408Mi", "- 4Gi")


def test_a_ratio_raises_the_request_with_a_doubled_limit(site):
    site.limit_range({"type": "Container", "maxLimitRequestRatio": {"cpu": "2"}})
    site.add("web", app("600m 1280Mi", "1 -"), throttled=0.4)
    assert site.plan().outcome("web") == ("Burstable", "1 1280Mi", "2 -")


@pytest.mark.parametrize("scope", ["Container", "Pod"])
def test_a_size_above_the_maximum_needs_review(site, scope):
    site.limit_range({"type": scope, "max": {"memory": "1Gi"}})
    site.add("killed", app("600m 1Gi", "- 1Gi"), memory=900 * MI, kills=[LATEST - HOUR])
    site.add("roomy", app("1 1Gi", "- 1Gi"), memory=200 * MI)
    plan = site.plan()
    assert plan.verdict("killed") == "review: A LimitRange does not allow its new memory."
    assert "maximum memory usage" in refusal(site, plan.patched("killed", REVIEW))
    assert plan.outcome("roomy") == ("Burstable", "600m 512Mi", "- 1Gi")


def test_a_cpu_limit_that_the_namespace_demands_is_not_dropped(site):
    quota(site, {"limits.cpu": "100"})
    site.add("web", app("1 2Gi", "2 -"))
    plan = site.plan("--limits=no-cpu")
    assert plan.verdict("web") == "review: ResourceQuota budget refuses pods with no cpu limit."
    assert "must specify limits.cpu" in refusal(site, plan.patched("web", REVIEW))


def test_a_quota_must_have_room_for_the_surge_pod(site):
    # The new pod would fit by itself, but not beside the old one.
    quota(site, {"requests.cpu": "750m"})
    web = site.add("web", app("200m 1280Mi"))
    plan = site.plan()
    assert plan.verdict("web").startswith("review: ResourceQuota budget has 550m of requests.cpu")
    assert "exceeded quota" in refusal(site, plan.patched("web", REVIEW))

    site.api.patch(web, {"spec": {"strategy": {"type": "Recreate", "rollingUpdate": None}}})
    assert site.plan().verdict("web") == "safe"


def test_a_cut_whose_surge_pod_a_full_quota_refuses_needs_review(site):
    quota(site, {"requests.cpu": "2"})
    web = site.add("web", app("2 1280Mi"))
    plan = site.plan()
    assert "exceeded quota" in refusal(site, plan.patched("web", REVIEW))
    assert plan.verdict("web").startswith("review: ResourceQuota budget")

    # An old pod may now stop first.
    site.api.patch(web, {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}})
    assert site.plan().verdict("web") == "safe"


def test_workloads_share_a_quotas_room_and_those_at_risk_come_first(site):
    # Each grows by 400m and surges by 600m, so 1200m is room for one.
    quota(site, {"requests.cpu": "1600m"})
    site.add("calm", app("200m 1280Mi"))
    site.add("risky", app("200m -"))
    plan = site.plan()
    assert plan.verdict("risky") == "safe"
    assert plan.verdict("calm").startswith("review: ResourceQuota budget has 800m of requests.cpu")
    site.admit(plan.patched("risky"), dry_run=False)


def test_a_pod_that_would_fit_no_node_needs_review(site, own_nodes):
    nodes.add_node(site.api, "small", "4", "1300Mi", {})
    site.add("web", app("600m 512Mi"))
    assert "may fit no node" in site.plan().verdict("web")
    nodes.add_node(site.api, "large", "4", "8Gi", {})
    assert site.plan().verdict("web") == "safe"
