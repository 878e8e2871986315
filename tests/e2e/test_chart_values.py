"""What the Helm chart makes of its values, odd and wrong ones too."""

import re
import subprocess

import pytest

from chart import CHART, helm, render
from testbed import ROOT

MANIFESTS = ROOT / "deploy/manifests"


def test_passes_lint_and_has_the_programs_version(plane):
    helm(plane, "lint", "--strict", CHART)
    version = (ROOT / "VERSION").read_text().strip()
    assert f"version: {version}\nappVersion: {version}\n" in (CHART / "Chart.yaml").read_text()


def test_generated_files_are_current_and_valid(plane, tmp_path):
    subprocess.run([ROOT / "tools/manifests", tmp_path], check=True)
    fresh, stored = ({p.name: p.read_text() for p in d.iterdir()} for d in (tmp_path, MANIFESTS))
    stored["security.md"] = (ROOT / "docs/security.md").read_text()
    assert fresh == stored, "run tools/manifests"
    plane.kubectl("apply", "--dry-run=server", "--validate=strict", "--filename", MANIFESTS)


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"replicaCount": 2}, "replicaCount"),
        ({"policy": "fast"}, "adaptive"),
        ({"watchNamespace": "a\n--shadow"}, "watchNamespace"),
        ({"watchNamespace": "a", "ignoredNamespaces": ["b"]}, "not both"),
        ({"grpc": {"enabled": True, "tlsSecret": "tls"}}, "goes together"),
        ({"grpc": {"enabled": True, "tokenAuth": True}}, "goes together"),
        ({"history": {"source": "seeded"}}, "needs history.prometheusAddress"),
        ({"history": {"liveSignals": True}}, "liveSignals needs history.prometheusAddress"),
        ({"replicas": "2"}, "want integer"),
        ({"policy": None}, "policy"),
        ({"resources": {"limit": {"memory": "1Gi"}}}, "'limit'"),
        ({"serviceAccount": {"annotations": {"a": 1}}}, "want string"),
        ({"lease": {"name": "a..b"}}, "lease/name"),
        ({"image": {"tag": 1.10}}, "want string"),
        ({"image": {"repository": 'a"b'}}, "image/repository"),
        ({"image": {"repository": "registry.example:5000/snug:0.1.0"}}, "set image.tag"),
        ({"extraArgs": ["--v=4", "--recommender_name=frugal"]}, "set recommenderName"),
        ({"extraArgs": ["--fit_nodes=true"]}, "set capacity.fitNodes"),
        ({"extraArgs": ["--use-external-metrics"]}, "set externalMetrics"),
        ({"extraArgs": ["--grpc-token-auth"]}, "grpc.tokenAuth"),
    ],
)
def test_refuses_bad_values(plane, values, complaint):
    assert complaint in helm(plane, "template", CHART, values=values, succeeds=False)


def pod_of(rendered):
    return rendered["Deployment"]["spec"]["template"]


def args_of(rendered):
    return pod_of(rendered)["spec"]["containers"][0]["args"]


@pytest.mark.parametrize("name", ["x" * 53, "1.0", "true"])
def test_any_release_name_gives_valid_objects(plane, name):
    assert render(plane, name)["Service"]["spec"]["selector"]["app.kubernetes.io/instance"] == name


def test_odd_values_stay_text(plane):
    odd = """a"b'c\\d:#{{.Values}}&*,[e]"""
    rendered = render(
        plane,
        image={"repository": "registry.example:5000/snug", "tag": "1.10"},
        recommenderName=odd,
        ignoredNamespaces=["123", "no"],
        history={"source": "seeded", "prometheusAddress": f"http://prometheus.invalid/{odd}"},
        extraArgs=[f"--prometheus-header=X: {odd}\n- --shadow"],
        podAnnotations={"note": f"{odd}\n---"},
        podLabels={"on": "null", "app.kubernetes.io/name": "other"},
        monitoring={"dashboard": True, "labels": {"app.kubernetes.io/instance": "010"}},
    )
    assert {
        f"--recommender-name={odd}",
        "--ignored-vpa-object-namespaces=123,no",
        f"--prometheus-address=http://prometheus.invalid/{odd}",
        f"--prometheus-header=X: {odd}\n- --shadow",
    } <= set(args_of(rendered))
    pod = pod_of(rendered)
    assert pod["spec"]["containers"][0]["image"] == "registry.example:5000/snug:1.10"
    assert pod["metadata"]["annotations"] == {"note": f"{odd}\n---"}
    assert pod["metadata"]["labels"].items() >= {("on", "null"), ("app.kubernetes.io/name", "snug")}
    labels = rendered["ConfigMap"]["metadata"]["labels"]
    assert (labels["app.kubernetes.io/instance"], labels["grafana_dashboard"]) == ("010", "1")


def test_a_list_or_map_left_blank_is_empty(plane):
    names = "extraArgs extraEnv extraVolumes extraVolumeMounts podLabels podAnnotations resources"
    blank = dict.fromkeys([*names.split(), "ignoredNamespaces", "affinity", "podSecurityContext"])
    grpc = {"enabled": True, "tlsSecret": "tls", "tokenAuth": True}
    pod = pod_of(render(plane, grpc=grpc, **blank))["spec"]
    assert [volume["name"] for volume in pod["volumes"]] == ["grpc-tls"]
    assert pod["containers"][0]["resources"] == {}


def test_the_service_account_takes_annotations(plane):
    def annotations(**values):
        return render(plane, **values)["ServiceAccount"]["metadata"].get("annotations")

    role = {"eks.amazonaws.com/role-arn": "arn:aws:iam::111122223333:role/snug"}
    assert annotations(serviceAccount={"annotations": role}) == role
    assert annotations() is None
    assert annotations(serviceAccount=None) is None


def test_releases_that_serve_different_vpas_have_different_leases(plane):
    def lease(**values):
        text = helm(plane, "template", CHART, values=values)
        return text.partition("--leader-elect-resource-name=")[2].split()[0]

    assert lease() == "vpa-recommender-lease"
    assert lease(recommenderName="shop") == "vpa-recommender-lease-shop"
    assert lease(watchNamespace="shop") == "vpa-recommender-lease.shop"
    names = [lease(recommenderName=name) for name in ("a-b", "a_b", "A-b", "_", "x" * 300)]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch("[-a-z0-9]{1,252}[a-z0-9]", name) for name in names)
