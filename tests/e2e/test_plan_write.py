"""`snug plan --write` on Kustomize and Helm, with the real kubectl and helm."""

import json
import os
import signal
import subprocess
import textwrap

import pytest

from planned import Site, app
from scene import eventually
from testbed.recommender import snug_binary

NS = "plan-write"
OLD = "requests:\n  cpu: '1'  # a guess\n  memory: 2Gi\n"
NEW = "requests:\n  cpu: '600m'  # a guess\n  memory: 1280Mi\n"
ADDED = "requests:\n  cpu: 600m\n  memory: 1280Mi\n"
CHART = "apiVersion: v2\nname: {}\nversion: 1.0.0\n"


@pytest.fixture(scope="module")
def write(plane, prometheus):
    """Puts files in a folder, plans one workload into it, and gives the files that changed."""
    site = Site(plane, prometheus, NS)
    for name in ("web", "live-web", "acme-shop-api", "acme-db"):
        site.add(name, app("1 2Gi"), labels={"is": name})
    site.add("limited", app("1 2Gi", "2 4Gi"), labels={"is": "limited"})
    site.add("bare", app(), labels={"is": "bare"})

    def write(folder, files, workload, *flags, into=".", again=False):
        def read():
            found = (path for path in folder.rglob("*") if path.is_file())
            return {str(path.relative_to(folder)): path.read_text() for path in found}

        def once():
            env = {"PATH": os.environ["PATH"], "HOME": str(folder)}
            return site.run("-l", f"is={workload}", "--write", folder / into, *flags, env=env)

        put(folder, files)
        write.told = once().stderr
        after = read()
        if again:
            assert "1 already there" in once().stderr
            assert read() == after
        return {name: text for name, text in after.items() if files.get(name) != text}

    write.site = site
    return write


def put(folder, files):
    (folder / ".git").mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def under(keys, text):
    for key in reversed(keys.split(".")):
        text = f"{key}:\n" + textwrap.indent(text, "  ")
    return text


def deployment(name="web", resources=OLD, first=""):
    own = "- name: app\n" + textwrap.indent(
        under("resources", resources) if resources else "", "  "
    )
    head = f"apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}\n"
    return head + under("spec.template.spec", "containers:\n" + first + own)


def overlay(more="", base=None):
    return {
        "base/web.yaml": base or deployment(),
        "base/kustomization.yaml": "resources: [web.yaml]\n",
        "live/kustomization.yaml": f"namespace: {NS}\nresources:\n- ../base\n{more}",
        "test/kustomization.yaml": "namespace: test\nresources:\n- ../base\n",
    }


def chart(values, name="web", value=".Values.resources", folder="chart", chart_name="shop"):
    return {
        f"{folder}/Chart.yaml": CHART.format(chart_name),
        f"{folder}/values.yaml": values,
        f"{folder}/templates/web.yaml": deployment(
            name, f"{{{{- toYaml {value} | nindent 10 }}}}\n"
        ),
    }


def application(helm="", name="acme", namespace=NS):
    head = f"apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: {name}\n"
    source = under("source", "path: chart\n" + (under("helm", helm) if helm else ""))
    return head + under("spec", f"destination:\n  namespace: {namespace}\n" + source)


def test_an_overlay_gets_a_new_patch_that_keeps_the_order_of_containers(write, tmp_path):
    files = overlay("namePrefix: live-\n", deployment(first="- name: proxy\n"))
    entry = (
        "- path: web-deployment-resources.yaml\n  target:\n    kind: Deployment\n    name: web\n"
    )
    assert write(tmp_path, files, "live-web", into="live", again=True) == {
        "live/kustomization.yaml": files["live/kustomization.yaml"] + "patches:\n" + entry,
        "live/web-deployment-resources.yaml": deployment("web", ADDED, "- name: proxy\n"),
    }


def operations(cpu, memory):
    path = "/spec/template/spec/containers/0/resources/requests"
    values = {"cpu": cpu, "memory": memory}
    return "".join(f"- op: add\n  path: {path}/{k}\n  value: {v}\n" for k, v in values.items())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (deployment(), deployment(resources=NEW)),
        (operations('"1"', "2Gi"), operations('"600m"', "1280Mi")),
    ],
    ids=["merge", "json"],
)
@pytest.mark.parametrize("inline", [False, True])
def test_an_overlays_own_patch_is_edited(write, tmp_path, old, new, inline):
    def files(patch):
        how = "patch: |-\n" + textwrap.indent(patch, "    ") if inline else "path: size.yaml\n"
        base = deployment(resources="requests: {cpu: 10m}\n")
        own = overlay("patches:\n- target: {kind: Deployment}\n  " + how, base)
        return own | ({} if inline else {"live/size.yaml": patch})

    assert files(old) | write(tmp_path, files(old), "web") == files(new)


def test_a_limit_that_the_base_has_too_is_removed_with_null(write, tmp_path):
    limits = "limits:\n  cpu: {}\n  memory: 4Gi\n"
    files = overlay("patches:\n- path: size.yaml\n", deployment("limited", limits.format(3)))
    files["live/size.yaml"] = deployment("limited", OLD + limits.format(2))
    assert write(tmp_path, files, "limited", "--limits=no-cpu") == {
        "live/size.yaml": deployment("limited", NEW + limits.format("null"))
    }


def test_a_patch_goes_in_the_overlay_that_a_cluster_gathers(write, tmp_path):
    files = overlay() | {"cluster/kustomization.yaml": "resources: [../live, ../test]\n"}
    assert set(write(tmp_path, files, "web")) == {
        "live/kustomization.yaml",
        "live/web-deployment-resources.yaml",
    }


def test_a_base_stays_even_if_it_is_named(write, tmp_path):
    assert write(tmp_path, overlay(), "web", into="base") == {}
    assert "base of another kustomization" in write.told


def test_the_value_and_the_release_are_found_despite_a_random_secret(write, tmp_path):
    twin = under("back.size", OLD)
    files = chart(
        twin + under("front.size", OLD), "{{ .Release.Name }}-shop-api", ".Values.front.size"
    )
    files["chart/templates/secret.yaml"] = (
        "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata:\n  a: {{ randAlpha 16 }}\n"
    )
    assert write(tmp_path, files, "acme-shop-api", again=True) == {
        "chart/values.yaml": twin + under("front.size", NEW)
    }


def test_empty_resources_are_filled(write, tmp_path):
    files = chart("resources: {}\n  # limits: none\n", "bare")
    assert write(tmp_path, files, "bare", "--include-review") == {
        "chart/values.yaml": under("resources", ADDED) + "  # limits: none\n"
    }


def test_a_subchart_is_sized_in_its_parents_values(write, tmp_path):
    files = chart(
        under("resources", OLD), "{{ .Release.Name }}-db", folder="chart/charts/db", chart_name="db"
    )
    files |= {"chart/Chart.yaml": CHART.format("shop"), "chart/values.yaml": "# Ours.\n"}
    assert write(tmp_path, files, "acme-db") == {
        "chart/values.yaml": "# Ours.\n" + under("db.resources", ADDED)
    }


def test_the_values_file_that_matches_the_cluster_is_edited(write, tmp_path):
    files = chart("resources: {}\n") | {"chart/values-prod.yaml": under("resources", OLD)}
    files["chart/values-dev.yaml"] = under("resources", "requests: {cpu: 10m}\n")
    assert write(tmp_path, files, "web") == {"chart/values-prod.yaml": under("resources", NEW)}


def test_a_shared_default_is_overridden_for_one_service(write, tmp_path):
    values = under("resources", OLD) + "web:\n  image: a\n"
    files = chart(values, value="(.Values.web.resources | default .Values.resources)")
    files["chart/templates/worker.yaml"] = chart("", "worker")["chart/templates/web.yaml"]
    assert write(tmp_path, files, "web") == {
        "chart/values.yaml": values + textwrap.indent(under("resources", ADDED), "  ")
    }


def test_a_value_that_feeds_something_else_is_left(write, tmp_path):
    files = chart(under("resources", OLD))
    files["chart/templates/worker.yaml"] = files["chart/templates/web.yaml"].replace(
        "web", "worker"
    )
    assert write(tmp_path, files, "web") == {}
    assert "would also change" in write.told
    assert "cpu: 600m" in write.told


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (under("valuesObject.resources", OLD), under("valuesObject.resources", NEW)),
        tuple("values: |\n" + textwrap.indent(under("resources", r), "  ") for r in (OLD, NEW)),
        ("", under("valuesObject.resources", ADDED)),
    ],
    ids=["object", "text", "none"],
)
def test_an_applications_own_values_are_edited_when_the_chart_is_shared(write, tmp_path, old, new):
    files = chart(under("resources", OLD), "{{ .Release.Name }}-db")
    files |= {"apps/live.yaml": application(old), "apps/test.yaml": application(namespace="test")}
    assert write(tmp_path, files, "acme-db") == {"apps/live.yaml": application(new)}


def test_an_applications_values_file_gets_the_keys_it_lacks(write, tmp_path):
    files = chart(
        under("resources", OLD + "limits: {cpu: 2, memory: 4Gi}\n"), "{{ .Release.Name }}"
    )
    files["app.yaml"] = application("releaseName: limited\nvalueFiles: [../live/own.yaml]\n")
    files["live/own.yaml"] = "replicas: 2\n"
    assert write(tmp_path, files, "limited", "--limits=no-cpu", into="live") == {
        "live/own.yaml": "replicas: 2\n" + under("resources", ADDED + "limits:\n  cpu: null\n")
    }


def helm_release(resources, patch=False):
    source = {"spec": {"chart": "./chart", "sourceRef": {"kind": "GitRepository"}}}
    head = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: acme}\n"
    spec = "" if patch else f"chart: {json.dumps(source)}\n"
    return head + under("spec", spec + under("values.resources", resources))


def test_a_helm_releases_values_are_edited(write, tmp_path):
    files = chart("resources: {}\n", "{{ .Release.Name }}-db") | {"db.yaml": helm_release(OLD)}
    assert write(tmp_path, files, "acme-db") == {"db.yaml": helm_release(NEW)}


def test_an_overlays_patch_to_a_helm_release_is_edited(write, tmp_path):
    files = chart("resources: {}\n", "{{ .Release.Name }}-db")
    files |= overlay("patches:\n- path: size.yaml\n", helm_release(OLD))
    files["live/size.yaml"] = helm_release(OLD, patch=True)
    assert write(tmp_path, files, "acme-db") == {"live/size.yaml": helm_release(NEW, patch=True)}


def test_an_interrupted_run_leaves_nothing_behind(write, tmp_path):
    """A `helm` that hangs holds the run after a manifest has been read."""
    checkout, scratch, started = tmp_path / "checkout", tmp_path / "tmp", tmp_path / "started"
    checkout.mkdir()
    scratch.mkdir()
    put(checkout, chart("{}\n", "other") | {"web.yaml": deployment()})
    (tmp_path / "helm").write_text(f"#!/bin/sh\n: >'{started}'\nexec /bin/sleep 60\n")
    (tmp_path / "helm").chmod(0o755)
    site = write.site
    command = [snug_binary(), "plan", "-n", NS, *site.source(), "--write", checkout]
    env = {"PATH": tmp_path, "TMPDIR": scratch, "KUBECONFIG": site.plane.admin_kubeconfig}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        eventually(started.exists, True)
        process.terminate()
        assert process.wait(20) == -signal.SIGTERM
    assert (checkout / "web.yaml").read_text() == deployment()
    assert not list(scratch.iterdir())
