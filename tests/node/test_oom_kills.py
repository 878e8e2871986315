"""Snug's image, installed from the chart, meets a kernel's OOM killer."""

from expected import target_after_kill
from testbed.node.workload import container
from testbed.units import MI


def test_a_kill_raises_the_target_to_a_size_that_fits(node, namespace, install, deploy):
    install()
    web = deploy("web", container("memory=20", "wait", "memory=280", limit="200Mi"))

    def target():
        return namespace.memory_target("web")

    # Real usage has arrived, and is far below --pod-recommendation-min-memory-mb.
    web.wait_for("a checkpoint with usage", lambda: has_usage(namespace.checkpoint("web")))
    assert web.wait_for("a target", target) == 250 * MI

    death = run_out_of_memory(web)
    web.wait_for("a higher target", lambda: target() > 280 * MI)
    assert target() == target_after_kill(200 * MI)

    web.resize_memory(str(target()))
    web.resume()
    web.wait_for_line("done")
    last = web.kills()[-1]
    assert (last.container_id, last.limit) == (death["containerID"], 200 * MI)


def run_out_of_memory(web):
    """containerd says only "Error" if it learns of the exit before the kill, so this retries."""
    for restarts in (1, 2, 3):
        web.resume()
        death = web.wait_until_running(restarts=restarts)["lastState"]["terminated"]
        if death["reason"] != "Error":
            break
    assert death["reason"] == "OOMKilled"
    return death


def has_usage(checkpoint):
    return checkpoint and checkpoint.get("status", {}).get("totalSamplesCount")
