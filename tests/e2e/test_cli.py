"""status, explain and completion, on objects as upstream's recommender leaves them."""

import json
import os
import re
import subprocess

import pytest

from expected import target_for
from laptop import MEMORY, published, snug
from scene import NOW, REQUEST, stored_history
from testbed import objects, rbac
from testbed.objects import container
from testbed.process import without_proxies
from testbed.recommender import snug_binary
from testbed.units import GI, HOUR

READ_VPAS = rbac.rule(["autoscaling.k8s.io"], "verticalpodautoscalers", "get list")


@pytest.fixture
def shop(scene):
    """Every target is 587m and MEMORY."""
    published(scene, "fits", container(cpu="600m", memory="1200Mi"))
    published(scene, "roomy", container(cpu="1", memory="2Gi"))
    published(scene, "vast", container(cpu="2", memory="4Gi"), replicas=3)
    published(scene, "tight", container(cpu="100m", memory="2Gi"))
    return scene


def status(scene, *flags, **options):
    return json.loads(snug(scene, "status", "-o", "json", *flags, **options).stdout)


def test_status_ranks_risks_then_savings_and_adds_up(shop):
    killed = published(shop, "killed", container(cpu="600m", memory="1200Mi"))
    shop.oom_kill(killed.pods[0], NOW - HOUR)
    shop.add_pod(killed, phase="Succeeded")
    shop.workload("new")
    result = status(shop, "--fail-on-risk", code=3)
    assert [(item["vpa"], item["verdict"]) for item in result["items"]] == [
        ("killed", "oom_killed"),
        ("tight", "needs_more"),
        ("vast", "can_shrink"),
        ("roomy", "can_shrink"),
        ("fits", "fits"),
        ("new", "unknown"),
    ]
    assert result["total"]["cpu"] == {
        "requested": 600 + 100 + 6000 + 1000 + 600,
        "recommended": 7 * 587,
        "spare": 13 + 3 * 1413 + 413 + 13,
        "shortage": 487,
    }
    assert result["total"]["memory"]["recommended"] == 7 * MEMORY

    table = snug(shop, "status").stdout
    row = "vast app 3 2.00 587m -71% 4.00Gi 1.15Gi -71% high can shrink"
    assert row.split() in [line.split() for line in table.splitlines()]
    assert "\x1b" not in table
    assert "Deployment/vast" in snug(shop, "status", "-owide").stdout
    assert "    vpa: killed\n" in snug(shop, "status", "-o", "yaml").stdout
    assert re.search(f"{shop.name} +vast", snug(shop, "status", "-A").stdout)


def test_status_counts_the_pods_that_it_leaves_out(shop):
    assert status(shop)["pods_without_vpa"] == 0
    assert "no VPA" not in snug(shop, "status").stdout
    other = shop.workload("other", replicas=2)
    shop.add_pod(other, phase="Succeeded")
    shop.api.delete(other.vpa)
    assert status(shop)["pods_without_vpa"] == 2
    assert "leave out 2 pods with no VPA; `snug plan`" in snug(shop, "status").stdout


def test_a_pod_under_two_vpas_counts_once(scene):
    web = published(scene, "web", container(cpu="1"))
    twin = scene.api.create(objects.vpa(scene.name, "twin", web.controller))
    scene.api.patch_status(twin, scene.vpa("web")["status"])
    result = status(scene)
    assert [item["pods"] for item in result["items"]] == [1, 1]
    assert result["total"]["cpu"]["requested"] == 1000


def test_a_user_who_may_read_only_vpas(shop):
    reader = shop.plane.account([READ_VPAS])
    done = snug(shop, "status", account=reader)
    assert re.search(r"vast +app +- +- +587m .* request unknown", done.stdout)
    for resource in ("deployments", "pods", "verticalpodautoscalercheckpoints"):
        assert f'cannot list resource "{resource}"' in done.stderr
    snug(shop, "status", "--fail-on-risk", account=reader, code=1)
    explained = snug(shop, "explain", "vast", account=reader).stdout
    assert "target 587m" in explained
    assert "percentile" not in explained
    assert "forbidden" in snug(shop, "status", account=shop.plane.account([]), code=1).stderr


def test_explain_gives_the_steps_and_the_histogram(scene):
    cap = {"containerPolicies": [{"containerName": "*", "maxAllowed": {"cpu": "500m"}}]}
    published(scene, "web", container(cpu="1"), cpu="500m", resourcePolicy=cap)
    text = " ".join(snug(scene, "explain", "vpa/web").stdout.split())
    assert "10080 samples over 7.0 days" in text
    assert "is 511m, plus a 15% margin gives 587m, lowered to 500m by maxAllowed." in text
    assert "█" in text
    assert "not the published" not in text


def test_explain_admits_that_the_recommender_has_other_flags(scene):
    published(scene, "web", container(), cpu="664m")  # a margin of 30%
    assert "gives 587m, not the published 664m" in snug(scene, "explain", "web").stdout
    flags = ["--recommendation-margin-fraction=0.3", "-ojson"]
    (entry,) = json.loads(snug(scene, "explain", "web", *flags).stdout)["containers"]
    assert (entry["cpu"]["explained"], entry["memory"]["explained"]) == (True, False)


def test_one_bad_checkpoint_spoils_only_its_own_row(shop):
    shop.api.patch(shop.checkpoint("vast"), {"status": stored_history(GI, version="v9\x1b[2J")})
    done = snug(shop, "status", "-o", "json")
    lacking = [i["vpa"] for i in json.loads(done.stdout)["items"] if i["confidence"] is None]
    assert lacking == ["vast"]
    assert "vast-app" in done.stderr
    assert "\x1b" not in done.stderr


def test_explain_on_what_snug_itself_stored(scene):
    web = scene.quiet_web()
    scene.oom_kill(web.pods[0], NOW)
    scene.expect_memory(target_for(REQUEST * 1.2))
    assert scene.snug.terminate() == 0
    text = snug(scene, "explain", "web").stdout
    assert "which counted as a peak of 1.20Gi" in text
    assert "not the published" not in text


@pytest.mark.parametrize(
    ("args", "code", "message"),
    [
        (["explain"], 2, "name one VPA"),
        (["explain", "nobody"], 1, 'no VPA "nobody"'),
        (["status", "-o", "xml"], 2, "table, wide, json, yaml"),
        (["status", "--context=other"], 1, "other"),
        (["status"], 0, "try -A"),
        (["report", "-o", "json"], 2, "snug status -o json"),
        (["report", "--price-per-core-hour=-1"], 2, "0 or more"),
    ],
)
def test_exit_codes(scene, args, code, message):
    assert message in snug(scene, *args, code=code).stderr


def test_colour_is_for_terminals(shop):
    def on_terminal(**env):
        ours, theirs = os.openpty()
        with os.fdopen(ours, "rb", buffering=0) as screen, os.fdopen(theirs) as terminal:
            snug(shop, "status", stdout=terminal, env={"TERM": "xterm", "NO_COLOR": ""} | env)
            return screen.read(1000)

    assert b"\x1b[" in on_terminal()
    assert b"\x1b[" not in on_terminal(NO_COLOR="1")


def test_as_a_kubectl_plugin(shop, tmp_path):
    for name in ("kubectl-snug", "kubectl_complete-snug"):
        (tmp_path / name).symlink_to(snug_binary())
    env = without_proxies() | {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "KUBECONFIG": str(shop.plane.admin_kubeconfig),
    }

    def kubectl(*args):
        return subprocess.check_output(["kubectl", *args], env=env, text=True, timeout=60)

    assert "Usage: kubectl snug COMMAND" in kubectl("snug")
    assert "vast" in kubectl("snug", "-n", shop.name, "status")
    assert kubectl("__complete", "snug", "explain", "-n", shop.name, "v").startswith("vast\n")


# Each prints, a line each, what the shell offers after the program and the text that it is given.
COMPLETERS = {
    "bash": r"""
        source <("$0" completion bash)
        COMP_LINE="$0 $1" COMP_POINT=999
        _snug
        printf "%s\n" "${COMPREPLY[@]}"
    """,
    "fish": """
        $argv[1] completion fish | source
        complete -C "$argv[1] $argv[2]"
    """,
    # Only its line editor completes, so this types at one: Tab puts in every offer, ^T prints them.
    "zsh": r"""
        zmodload zsh/zpty
        zpty z zsh -fi
        zpty -w z "autoload compinit; compinit -uD; source <(${(q)0} completion zsh)"
        zpty -w z '_all() { _main_complete; compstate[insert]=all }; zle -C all complete-word _all'
        zpty -w z 'show() { print "<""<$BUFFER>"">" }; zle -N show'
        zpty -w z 'bindkey -e; bindkey "^I" all "^T" show; print re""ady'
        zpty -r z screen '*ready*'
        zpty -wn z "$0 $1"$'\t\C-t'
        zpty -r z screen '*<<*>>*'
        line=${${screen##*<<}%%>>*} typed="$0 $1"
        print -l -- ${=${line#${typed% *}}}
    """,
}


@pytest.mark.parametrize("shell", COMPLETERS)
def test_completion(shop, shell):
    env = without_proxies() | {"KUBECONFIG": str(shop.plane.admin_kubeconfig)}

    def complete(line):
        command = [shell, "-c", COMPLETERS[shell], snug_binary(), line]
        offers = subprocess.check_output(command, env=env, text=True, timeout=60)
        return [offer.split("\t")[0] for offer in offers.splitlines()]

    assert complete("stat") == ["status"]
    assert complete("status --all-n") == ["--all-namespaces"]
    assert complete("status -o ") == ["json", "table", "wide", "yaml"]
    assert complete(f"status -n {shop.name}") == [shop.name]
    assert complete(f"explain -n {shop.name} ") == ["fits", "roomy", "tight", "vast"]
