"""/metrics and /health-check."""

from expected import target_for
from scene import NOW, QUIET, eventually, hour_of, spike
from testbed import fault_proxy
from testbed.units import GI

STEPS = {
    "LoadVPAs",
    "LoadPods",
    "LoadMetrics",
    "UpdateVPAs",
    "MaintainCheckpoints",
    "GarbageCollect",
    "total",
}


def labels_by_name(snug):
    return {series.name: set(series.labels) for series in snug.metrics()}


def test_upstreams_series_keep_their_names_labels_and_meaning(scene):
    web = scene.workload("web", updatePolicy={"updateMode": "Initial"})
    scene.workload("empty", replicas=0)
    snug = scene.start()
    scene.play(hour_of(web.pods))
    scene.play(spike(web.pods[0], GI // 2))

    objects = "vpa_recommender_vpa_objects_count"
    quality = {"update_mode", "resource", "is_oom"}
    want = {
        objects: {"update_mode", "has_recommendation", "api", "matches_pods", "unsupported_config"},
        "vpa_recommender_aggregate_container_states_count": set(),
        "vpa_recommender_recommendation_latency_seconds_bucket": {"le"},
        "vpa_recommender_execution_latency_seconds_bucket": {"step", "le"},
        "vpa_recommender_metric_server_responses": {"is_error", "client_name"},
        "vpa_quality_usage_recommendation_relative_diffs_count": quality,
        "vpa_quality_cpu_recommendations_cores_count": {"update_mode"},
        "vpa_quality_mem_recommendations_bytes_count": {"update_mode", "is_oom"},
        "vpa_quality_cpu_recommendation_over_usage_diffs_cores_count": {
            "update_mode",
            "recommendation_missing",
        },
        "vpa_quality_relative_recommendation_changes_count": {
            "update_mode",
            "resource",
            "vpa_size_log2",
        },
    }
    found = labels_by_name(snug)
    assert {name: found.get(name) for name in want} == want

    assert sum(series.name == objects for series in snug.metrics()) == 144
    assert snug.metric(objects) == 2
    assert snug.metric(objects, update_mode="Initial", has_recommendation="true", api="v1") == 1
    assert snug.metric(objects, update_mode="Recreate", matches_pods="false") == 1
    assert snug.metric("vpa_recommender_aggregate_container_states_count") == 1
    latency = "vpa_recommender_execution_latency_seconds_count"
    assert {s.labels["step"] for s in snug.metrics() if s.name == latency} == STEPS
    # Only the last sample was below the recommendation of its time, by 1238659775 - 512Mi.
    assert snug.metric("vpa_quality_mem_recommendation_over_usage_diffs_bytes_sum") == 701788863


def test_snugs_own_series(scene):
    scene.quiet_web()
    snug = scene.snug
    eventually(scene.saved_samples, 60)
    assert snug.metric("snug_loops_total") > 0
    assert snug.metric("snug_leader") == 1
    assert snug.metric("snug_errors_total") == 0
    assert snug.metric("snug_feed_failures_total") == 0
    for feed in ("pods", "verticalpodautoscalers", "deployments", "metrics"):
        assert snug.metric("snug_feed_attempts_total", feed=feed) > 0
    eventually(
        lambda: snug.metric("snug_writes_total", kind="status", result="ok") - len(scene.writes()),
        0,
    )
    assert snug.metric("snug_step_last_activity_timestamp_seconds", step="LoadMetrics") >= NOW
    assert any(s.name.startswith("snug_step_duration_seconds") for s in snug.metrics())
    assert snug.get("/elsewhere")[0] == 404


def test_health_fails_during_a_long_metrics_outage_and_recovers(scene):
    web = scene.quiet_web("--max-failing-time=500ms")
    snug = scene.snug
    eventually(lambda: snug.get("/health-check"), (200, "OK"))
    lines_before = len(snug.log().splitlines())

    scene.metrics_server.available = False
    snug.wait_loops(6)
    code, body = snug.get("/health-check")
    assert (code, body[:6]) == (500, "Error:")
    assert snug.metric("snug_feed_failures_total", feed="metrics") >= 6
    assert snug.metric("vpa_recommender_metric_server_responses", is_error="true") >= 6
    assert 6 <= snug.metric("snug_errors_total") <= snug.loops()
    assert len(snug.log().splitlines()) == lines_before + 1
    assert scene.memory_target("web") == target_for(QUIET)

    scene.metrics_server.available = True
    scene.play(spike(web.pods[0], GI))
    eventually(snug.healthy, True)
    scene.expect_memory(target_for(GI))


def test_a_slow_start_is_healthy_and_writes_nothing_from_a_partial_view(scene, proxy):
    scene.quiet_web()
    assert scene.snug.terminate() == 0
    before = scene.vpa("web")
    with proxy.injecting(r"GET /api/v1/.*/pods\?", fault_proxy.refuse(503)) as rule:
        snug = scene.launch("--max-failing-time=200ms")
        eventually(lambda: len(rule.hits) >= 2, True)  # a back-off apart: over five intervals
        assert snug.healthy()
        assert snug.loops() == 0
    snug.wait_loops(1)
    assert scene.vpa("web") == before
