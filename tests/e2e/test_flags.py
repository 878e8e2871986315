"""The command line: upstream's flags and exit codes, and what a mistake is told."""

import socket

import pytest

from laptop import run
from scene import hour_of
from testbed import ROOT
from testbed.process import LOOPBACK

# Every flag of upstream 1.7.1 that the testbed does not set, at a value that changes nothing.
UPSTREAM_FLAGS = """
    add-dir-header=false alsologtostderr=false alsologtostderrthreshold=INFO
    checkpoints-gc-interval=10m checkpoints-timeout=1m confidence-interval-cpu=24h
    confidence-interval-memory=24h container-name-label=name container-namespace-label=namespace
    container-pod-name-label=pod_name container-recommendation-max-allowed-cpu=0
    container-recommendation-max-allowed-memory=0 cpu-histogram-decay-half-life=24h
    cpu-integer-post-processor-enabled=false external-metrics-cpu-metric=
    external-metrics-memory-metric= feature-gates=AllAlpha=false,InPlace=false
    history-cpu-metric=container_cpu_usage_seconds_total history-length=8d
    history-memory-metric=container_memory_working_set_bytes history-resolution=1h
    humanize-memory=false ignored-vpa-object-namespaces= kube-api-burst=100 kube-api-qps=50
    leader-elect=false leader-elect-lease-duration=15s leader-elect-renew-deadline=10s
    leader-elect-resource-lock=leases leader-elect-resource-name=vpa-recommender-lease
    leader-elect-resource-namespace=kube-system leader-elect-retry-period=2s
    legacy-stderr-threshold-behavior=true log-backtrace-at=:0 log-dir= log-file=
    log-file-max-size=1800 logtostderr=true memory-aggregation-interval=24h
    memory-aggregation-interval-count=8 memory-histogram-decay-half-life=24h memory-saver=false
    metric-for-pod-labels=up{job="kubernetes-pods"} min-checkpoints=10 one-output=false
    oom-bump-up-ratio=1.2 oom-min-bump-up-bytes=104857600 password= pod-label-prefix=pod_label_
    pod-name-label=kubernetes_pod_name pod-namespace-label=kubernetes_namespace
    pod-recommendation-min-cpu-millicores=25 pod-recommendation-min-memory-mb=250 profiling=false
    prometheus-address=http://prometheus.invalid
    prometheus-bearer-token= prometheus-bearer-token-file=
    prometheus-cadvisor-job-name=kubernetes-cadvisor prometheus-insecure=false
    prometheus-query-timeout=5m recommendation-lower-bound-cpu-percentile=0.5
    recommendation-lower-bound-memory-percentile=0.5 recommendation-margin-fraction=0.15
    recommendation-upper-bound-cpu-percentile=0.95 recommendation-upper-bound-memory-percentile=0.95
    recommender-name=default round-cpu-millicores=1 round-memory-bytes=1 skip-headers=false
    skip-log-headers=false stderrthreshold=info storage= target-cpu-percentile=0.9
    target-memory-percentile=0.9 update-worker-count=10 use-external-metrics=false username= v=4
    vmodule=
"""


def test_version():
    assert (ROOT / "VERSION").read_text().strip() in run("--version").stdout


def test_help_names_the_flags():
    shown = run("--help").stdout
    for flag in ("recommender-interval", "leader-elect", "status-tolerance", "checkpoint-interval"):
        assert f"--{flag}" in shown


@pytest.mark.parametrize(
    ("flags", "code", "named"),
    [
        ("--no-such-flag", 2, "no-such-flag"),
        ("--recommender-interval=5", 2, "recommender-interval"),
        ("--checkpoint-interval=1d", 2, "checkpoint-interval"),
        ("--target-cpu-percentile=high", 2, "target-cpu-percentile"),
        ("--feature-gates=Teleport=true", 2, "Teleport"),
        ("--target-cpu-percentile=90", 1, "0.9"),
        ("--update-worker-count=0", 1, "update-worker-count"),
        ("--recommender-interval=0s", 1, "recommender-interval"),
        ("--status-tolerance=-1", 1, "status-tolerance"),
        ("--ignored-vpa-object-namespaces=other", 1, "vpa-object-namespace"),
        ("--leader-elect --leader-elect-resource-lock=configmaps", 1, "leases"),
        ("--leader-elect --leader-elect-renew-deadline=1m", 1, "leader-elect-renew-deadline"),
        ("--kubeconfig=/nonexistent/config", 255, "/nonexistent/config"),
    ],
)
def test_a_mistake_is_named(scene, flags, code, named):
    snug = scene.launch(*flags.split())
    assert snug.wait() == code
    assert named in snug.log()


def test_a_port_that_is_taken(scene):
    with socket.create_server((LOOPBACK, 0)) as taken:
        address = f"{LOOPBACK}:{taken.getsockname()[1]}"
        assert scene.launch(f"--address={address}").wait() == 1
    assert address in scene.snug.log()


def test_every_upstream_flag_is_accepted_and_logs_stay_quiet(scene):
    web = scene.workload("web")
    snug = scene.start(*(f"--{flag}" for flag in UPSTREAM_FLAGS.split()), "--profiling")
    scene.play(hour_of(web.pods))
    settled = snug.log()
    snug.wait_loops(5)
    assert snug.log() == settled
    assert settled.count("--profiling") == 1
    assert len(settled.splitlines()) < 30


def test_a_mistyped_command_starts_no_recommender():
    assert "did you mean status?" in run("stauts", code=2).stderr
    # One edit from "plan", and two from "pool".
    assert "did you mean plan?" in run("plon", code=2).stderr


def test_no_other_word_starts_a_recommender():
    refused = run("get", "vpa", "--kubeconfig=absent", code=2)
    assert 'unknown command "get"; the commands are:' in refused.stderr
    assert run("version").stdout == f"snug {(ROOT / 'VERSION').read_text().strip()}\n"
    # As a pod spec may have it: this gets as far as the kubeconfig.
    run("./recommender", "stray", "--kubeconfig=absent", code=255)
