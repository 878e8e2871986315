"""tools/demo, as a new user runs it."""

import contextlib
import gzip
import re
import signal
import subprocess
from pathlib import Path

import pytest

from testbed import ROOT
from testbed.process import Process, without_proxies
from testbed.recommender import snug_binary
from testbed.waiting import wait_for

HEADER = "timestamp,namespace,workload,pod,container,cpu_cores,memory_bytes\n"


@pytest.fixture
def demo(tmp_path):
    started = []

    def start(*args):
        env = {"SNUG_BINARY": str(snug_binary()), "TMPDIR": str(tmp_path)}
        command = [ROOT / "tools/demo", "--reports", tmp_path, *args]
        started.append(Process(command, tmp_path / "output", env))
        return started[-1]

    yield start
    for process in started:
        process.kill()


def processes_using(directory):
    """Those whose command line names something in `directory`."""
    found = []
    for cmdline in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if f"{directory}/snug-testbed".encode() in cmdline.read_bytes():
                found.append(cmdline.parent.name)
    return found


def test_the_built_in_demo(demo, tmp_path):
    process = demo("--once")
    wait_for("the demo to end", lambda: not process.running(), seconds=300)
    assert process.wait() == 0, process.log()
    assert "5 of 5 workloads have a recommendation" in process.log()
    # A kill at the 1Gi request counts as 1.2Gi, and the margin is added to that.
    assert re.search(r"raised its memory target from \d+Mi to 1\.4Gi", process.log())
    assert re.search(r"shop +thumbnails +app .* OOM-killed", process.log())
    assert "which counted as a peak of 1.20Gi" in process.log()
    assert re.search(r"Of 4 nodes, 0 could go today and [12] with recommendations", process.log())
    assert "not the published" not in process.log()
    # Half of 2 cores and of 4Gi, with the comment kept.
    assert re.search(r"shop/storefront +app +2 -> 1 +none +4Gi -> 2Gi", process.log())
    assert re.search(
        r"# guessed at the launch\n +- +cpu: 2\n +- +memory: 4Gi\n +\+ +cpu: \"?1\"?\n",
        process.log(),
    )
    verified = process.log().partition("$ snug verify plan.json")[2]
    assert re.search(r"storefront .* ok ", verified)
    assert process.log().split()[-1] == str(tmp_path / "report.html")
    for page in ("report.html", "backtest.html", "plan.html"):
        assert "storefront" in (tmp_path / page).read_text()
    assert not list(tmp_path.glob("snug-testbed*"))


def test_an_untidy_trace_then_kubectl_then_ctrl_c(demo, tmp_path):
    start = 1_300_000_000
    rows = []
    for minute in reversed(range(240)):
        at = start + 60 * minute
        pod = "Pod #1" if minute < 100 else "Pod #2"
        rows += [f"{at},Team A,Web_App,{pod},Main,0.5,{1 << 30}\r\n"]
        rows += [f"{at},Team A,web.app,{pod},Main,1,{1 << 30}\r\n"]
        rows += [f"{at},Team A,Web_App,{pod},sidecar,0.5,{1 << 30}\r\n"] * (minute >= 100)
    trace = tmp_path / "trace.gz"
    trace.write_bytes(gzip.compress(f"\ufeff{HEADER.upper()}{''.join(rows)}\r\n".encode()))

    process = demo("--trace", trace)
    hint = process.wait_for(
        "the results", lambda: re.search(r"export KUBECONFIG=(\S+)", process.log()), seconds=300
    )
    assert "2 of 2 workloads have a recommendation" in process.log()
    targets = "jsonpath={..containerRecommendations[*].target.cpu}"
    kubectl = ["kubectl", f"--kubeconfig={hint[1]}", f"--cache-dir={tmp_path}/cache"]
    listed = subprocess.check_output(
        [*kubectl, "get", "vpa", "-A", "-o", targets], text=True, env=without_proxies()
    )
    assert sorted(listed.split()) == ["1168m", "587m", "587m"]

    assert len(processes_using(tmp_path)) == 3
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    assert not processes_using(tmp_path)
    assert not list(tmp_path.glob("snug-testbed*"))


def test_servers_die_with_a_demo_that_is_killed(demo, tmp_path):
    process = demo()
    process.wait_for("etcd and kube-apiserver", lambda: len(processes_using(tmp_path)) >= 2)
    process.kill()
    wait_for("the servers to end", lambda: not processes_using(tmp_path))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("timestamp,pod\n", "line 1: the header lacks namespace"),
        (HEADER, "no rows"),
        (HEADER + "1,a,b,c,d,1,1\n2,a,b,c,d,NaN,1\n", 'line 3: cpu_cores: "NaN"'),
        (HEADER.replace("\n", ",oom_kills\n") + "1717156800,a,b,c,d,,,1\n", "no usage"),
    ],
    ids=["columns", "empty", "number", "kills"],
)
def test_a_bad_trace_is_refused_with_the_reason(demo, tmp_path, content, message):
    trace = tmp_path / "trace.csv"
    trace.write_text(content)
    process = demo("--once", "--trace", trace)
    assert process.wait() == 1
    assert message in process.log()
