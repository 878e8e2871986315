"""The sizes that `snug plan` gives, as the API server admits the pods that get them."""

import functools

import pytest

from planned import LATEST, STEP, THREE_HOURS, TWO_DAYS, Site, app, size, spelt
from testbed import hpa, objects
from testbed.units import DAY, GI, HOUR, MI, quantity

REVIEW = "--include-review"
KILL = LATEST - 2 * HOUR


def java(heap):
    return [{"name": "JAVA_TOOL_OPTIONS", "value": f"-Xmx{heap}"}]


def add_usual(site):
    site.add("burstable", app("1 2Gi", "2 4Gi"))
    site.add("guaranteed", app("1 2Gi", "1 2Gi"))
    site.add("memory-limit-only", app("1 -", "- 2Gi"))
    site.add("small", app("200m 512Mi"))
    site.add("huge", app("8 16Gi"), replicas=3)


@pytest.fixture(scope="module")
def plan_with(plane, prometheus):
    """Plans a few workloads with other flags."""
    site = Site(plane, prometheus, "plan-flags")
    add_usual(site)
    site.add("java", app("1 4Gi", "2 4Gi", env=java("2g")))
    return functools.cache(site.plan)


@pytest.fixture(scope="module")
def plan(plane, prometheus):
    site = Site(plane, prometheus, "plan-sizes")
    add_usual(site)
    add = site.add
    add("limits-only", app(limits="1 2Gi"))
    add("best-effort", app())
    add("outgrown", app("200m 512Mi", "2 1100Mi"))
    add("nearly-guaranteed", app("1 1Gi", "1 1280Mi"), cores=0.8)
    add("right", app("640m 1300Mi"))
    add("final", app("650m 1280Mi", "650m 1280Mi"))
    add("nearly-enough", app("560m 1150Mi"))
    add("tiny", app("10m 32Mi"), cores=0.002, memory=10 * MI)
    add("idle", app("40m 400Mi"), cores=0.002, memory=10 * MI)

    add("killed", app("2 960Mi", "- 1Gi"), memory=900 * MI, kills=[KILL])
    add("killed-guaranteed", app("1 1Gi", "1 1Gi"), memory=900 * MI, kills=[KILL])
    add("killed-young", app("2 960Mi", "- 1Gi"), memory=900 * MI, kills=[KILL], times=THREE_HOURS)
    for name, at in (("killed-unrecorded", KILL), ("killed-long-ago", LATEST - 30 * DAY)):
        add(name, app("2 960Mi", "- 1Gi"), memory=800 * MI)
        site.oom_kill(site.pods[name][0], at)
    add("killed-at-start", app("100m 128Mi", "- 128Mi"), times=())
    site.oom_kill(site.pods["killed-at-start"][0], LATEST, then="waiting")
    add("throttled", app("1 1280Mi", "1 2Gi"), throttled=0.4)
    add("pinned", app("250m 1280Mi", "500m 2Gi"))
    bursts = [3 if t % HOUR < STEP else 0.1 for t in TWO_DAYS]
    add("bursty", app("4 2Gi", "4 2Gi"), cores=bursts)
    add("idle-guaranteed", app("400m 256Mi", "400m 256Mi"), cores=0.002, memory=10 * MI)
    add("young", app("8 16Gi"), times=THREE_HOURS)
    add("unseen", app("8 16Gi"), times=())

    add("java", app("1 4Gi", "1 4Gi", env=java("2g")))
    secret = [{"name": "JAVA_OPTS", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}}]
    add("java-unread", app("1 4Gi", "1 4Gi", env=secret))

    for name, cpu in (("scaled", "1"), ("scaled-idle", "4")):
        target = add(name, app(f"{cpu} 1280Mi"), replicas=4)
        site.api.create(hpa.autoscaler(target, 2 if cpu == "1" else 4, 20, hpa.utilization(50)))
    target = add("scaled-out", app("500m 1280Mi"), replicas=4)
    site.api.create(hpa.autoscaler(target, 1, 4, hpa.utilization(50)))
    target = add("scaled-blindly", app("- 1280Mi"), replicas=2)
    site.api.create(hpa.autoscaler(target, 2, 20, hpa.utilization(50)))
    return site.plan()


def limit(plan, name, resource):
    (own,) = plan[name]["containers"]
    return quantity(own["after"]["limits"][resource])


@pytest.mark.parametrize(
    ("name", "want"),
    [
        ("burstable", ("Burstable", "600m 1280Mi", "2 4Gi")),
        # A CPU limit stays a quarter above the usage: 625m, rounded up.
        ("guaranteed", ("Guaranteed", "650m 1280Mi", "650m 1280Mi")),
        ("limits-only", ("Guaranteed", "650m 1280Mi", "650m 1280Mi")),
        ("memory-limit-only", ("Burstable", "600m 1280Mi", "- 2Gi")),
        ("small", ("Burstable", "600m 1280Mi", "- -")),
    ],
)
def test_the_class_stays_and_limits_move_only_for_it(plan, name, want):
    assert plan.outcome(name) == want


def test_a_limit_rises_ahead_of_a_request_that_would_pass_it(plan):
    assert plan.outcome("outgrown")[:2] == ("Burstable", "600m 1280Mi")
    assert limit(plan, "outgrown", "memory") > 1280 * MI
    assert limit(plan, "outgrown", "cpu") == 2


def test_a_raise_up_to_the_limits_does_not_make_a_pod_guaranteed(plan):
    qos, requests, _ = plan.outcome("nearly-guaranteed")
    assert (qos, requests) == ("Burstable", "1 1280Mi")


def test_first_requests_need_review(plan):
    assert plan["best-effort"]["risks"] == ["no CPU request", "no memory request"]
    assert plan.verdict("best-effort").startswith("review: Its pods go from BestEffort to Burst")
    assert plan.outcome("best-effort", REVIEW) == ("Burstable", "600m 1280Mi", "- -")


def test_only_safe_changes_are_printed_unless_asked(plan):
    def named(*statuses):
        return {name for name, own in plan.workloads.items() if own["status"] in statuses}

    assert set(plan.commands()) == named("safe")
    assert set(plan.commands(REVIEW)) == named("safe", "review") != named("safe")
    assert REVIEW in plan.run("-o", "kubectl").stderr


def test_memory_above_the_request_is_a_risk(plan):
    assert plan["small"]["risks"] == ["memory above its request"]
    assert plan["burstable"]["risks"] == []


def test_risks_come_first(plan):
    at_risk = [bool(own["risks"]) for own in plan.json["workloads"]]
    assert at_risk == sorted(at_risk, reverse=True)
    assert 0 < sum(at_risk) == plan.json["total"]["at_risk"] < len(at_risk)


def test_a_cut_is_half_at_most_and_shows_where_it_leads(plan):
    assert plan.outcome("huge") == ("Burstable", "4 8Gi", "- -")
    assert spelt(plan["huge"]["containers"][0]["goal"])[0] == "600m 1280Mi"
    saving = plan["huge"]["saving"]
    assert (saving["cpu_cores"], saving["memory_bytes"]) == (3 * 4, 3 * 8 * GI)


@pytest.mark.parametrize(("step", "want"), [("0.25", "6 12Gi"), ("1", "600m 1280Mi")])
def test_max_step(plan_with, step, want):
    assert plan_with(f"--max-step={step}").outcome("huge")[1] == want


@pytest.mark.parametrize("name", ["right", "final", "nearly-enough", "tiny"])
def test_trivial_changes_and_raises_to_the_pod_minimums_are_dropped(plan, name):
    assert (plan[name]["status"], plan[name]["patch"]) == ("keep", None)


def test_no_cut_goes_below_the_pod_minimums(plan):
    # 250Mi, rounded up. 40m to 25m is under 20m.
    assert plan.outcome("idle")[1] == "40m 256Mi"


@pytest.mark.parametrize(
    ("rule", "name", "want"),
    [
        ("ratio", "burstable", ("Burstable", "600m 1280Mi", "1200m 2560Mi")),
        ("ratio", "small", ("Burstable", "600m 1280Mi", "- -")),
        ("no-cpu", "burstable", ("Burstable", "600m 1280Mi", "- 4Gi")),
        ("equal-memory", "memory-limit-only", ("Burstable", "600m 1280Mi", "- 1280Mi")),
        ("equal-memory", "burstable", ("Burstable", "600m 1280Mi", "2 1280Mi")),
    ],
)
def test_limit_rules(plan_with, rule, name, want):
    assert plan_with(f"--limits={rule}").outcome(name) == want


def test_a_rule_that_changes_the_class_or_sets_a_first_limit_needs_review(plan_with):
    plan = plan_with("--limits=no-cpu")
    assert plan.verdict("guaranteed") == "review: Its pods go from Guaranteed to Burstable."
    assert plan.outcome("guaranteed", REVIEW) == ("Burstable", "600m 1280Mi", "- 1280Mi")
    plan = plan_with("--limits=equal-memory")
    assert plan.verdict("small").startswith("review: It sets a memory limit where there was none")
    assert plan.outcome("small", REVIEW) == ("Burstable", "600m 1280Mi", "- 1280Mi")


@pytest.mark.parametrize(
    ("name", "qos", "cpu"),
    [
        ("killed", "Burstable", "2"),
        ("killed-guaranteed", "Guaranteed", "1"),
        ("killed-young", "Burstable", "2"),
        ("killed-unrecorded", "Burstable", "2"),
    ],
)
def test_a_kill_raises_the_limit_and_stops_cuts(plan, name, qos, cpu):
    assert plan[name]["risks"] == ["1 OOM kill"]
    got, requests, _ = plan.outcome(name)
    assert (got, requests.split()[0]) == (qos, cpu)
    # The limit that was hit, with the bump of 20% and the margin of 15%; then a bucket of 5%, and
    # rounding.
    memory = quantity(requests.split()[1])
    assert 1.2 * 1.15 * GI <= memory <= 1536 * MI
    assert memory <= limit(plan, name, "memory") <= 1.25 * memory


def test_a_kill_of_a_month_ago_is_no_risk(plan):
    assert plan["killed-long-ago"]["risks"] == []
    assert plan.outcome("killed-long-ago")[1].split()[0] == "1"


def test_a_container_that_dies_before_its_first_sample_gets_more(plan):
    assert plan["killed-at-start"]["risks"] == ["1 OOM kill"]
    assert plan["killed-at-start"]["status"] in ("safe", "review")
    assert limit(plan, "killed-at-start", "memory") >= 2 * 128 * MI


def test_a_cpu_limit_that_starves_is_doubled(plan):
    assert plan["throttled"]["risks"] == ["throttled 40%"]
    assert plan.outcome("throttled") == ("Burstable", "1 1280Mi", "2 2Gi")
    assert plan["pinned"]["risks"] == ["at its CPU limit"]
    assert plan.outcome("pinned") == ("Burstable", "600m 1280Mi", "1 2Gi")


def test_a_falling_cpu_limit_leaves_room_for_bursts_and_for_starting(plan):
    # A quarter above the bursts of 3 cores is a trivial cut.
    assert plan.outcome("bursty") == ("Guaranteed", "4 1280Mi", "4 1280Mi")
    assert plan.outcome("idle-guaranteed") == ("Guaranteed", "250m 256Mi", "250m 256Mi")


def test_nothing_is_cut_on_under_a_day_of_history(plan):
    assert plan.verdict("young") == "wait: It needs a day of history."
    assert plan.verdict("unseen") == "wait: There is no history of its usage."
    assert plan["young"]["saving"]["monthly"] == plan["unseen"]["saving"]["monthly"] == 0


def test_a_falling_limit_holds_the_heap(plan_with, plan):
    # 2048Mi, 10% and 300Mi make 2553Mi.
    assert plan.outcome("java") == ("Guaranteed", "650m 2560Mi", "650m 2560Mi")
    assert plan.outcome("java-unread") == ("Guaranteed", "650m 4Gi", "650m 4Gi")
    for rule in ("ratio", "equal-memory"):
        moved = plan_with(f"--limits={rule}")
        assert limit(moved, "java", "memory") == 2560 * MI


def test_a_cut_that_an_hpa_would_answer_with_more_pods_is_not_made(plan):
    # It is at its target of 50%. With 600m it would run seven pods in place of four.
    assert (plan["scaled"]["status"], plan["scaled"]["hpa"]["name"]) == ("keep", "scaled")


def test_pods_that_idle_at_min_replicas_shrink(plan):
    # 500m is a quarter of 2 cores, so the four pods stay four.
    assert plan.outcome("scaled-idle")[1] == "2 1280Mi"
    assert plan["scaled-idle"]["replicas_after"] == pytest.approx(4, rel=0.05)
    assert plan["scaled-idle"]["saving"]["cpu_cores"] == pytest.approx(8, rel=0.05)


def test_pods_at_max_replicas_grow(plan):
    assert plan["scaled-out"]["risks"] == ["near maxReplicas"]
    assert 0.5 < quantity(plan.outcome("scaled-out")[1].split()[0]) <= 1


def test_a_first_request_that_wakes_an_hpa_needs_review(plan):
    assert plan["scaled-blindly"]["status"] == "review"
    assert "HPA" in plan.verdict("scaled-blindly")


def test_a_second_step_waits_until_the_first_has_been_tried(plane, prometheus):
    site = Site(plane, prometheus, "plan-steps")
    site.add("web", app("2 4Gi", "2 4Gi"))
    assert size(site.admit(site.plan().patched("web", dry_run=False))) == ("1 2Gi", "1 2Gi")
    again = site.plan()["web"]
    assert (again["status"], again["patch"]) == ("wait", None)


@pytest.mark.parametrize(("hours", "status"), [(20, "wait"), (28, "safe")])
def test_a_step_has_been_tried_after_a_day(plane, prometheus, hours, status):
    site = Site(plane, prometheus, f"plan-tried-{hours}")
    change = LATEST - hours * HOUR
    site.add("web", app("1 2Gi"), times=range(change, LATEST + 1, STEP))
    old = objects.pod(site.name, "web-6c9d8b7f5c-m4n8b", {}, [app("2 4Gi")])
    prometheus.write(site.record(old, range(TWO_DAYS.start, change, STEP)))
    web = site.plan()["web"]
    assert (web["status"], web["history_hours"] > 40) == (status, True)


def test_a_vpas_container_policy_bounds_the_size(plane, prometheus):
    site = Site(plane, prometheus, "plan-policy")
    policies = [
        {"containerName": "app", "minAllowed": {"cpu": "1500m"}, "controlledResources": ["cpu"]},
        {"containerName": "log", "mode": "Off"},
    ]
    web = site.add("web", app("2 4Gi"), app("1 1Gi", name="log"))
    spec = {
        "updatePolicy": {"updateMode": "Off"},
        "resourcePolicy": {"containerPolicies": policies},
    }
    site.api.create(objects.vpa(site.name, "web", web, **spec))
    pod = site.plan().pod("web")
    assert (size(pod)[0], size(pod, "log")[0]) == ("1500m 4Gi", "1 1Gi")
