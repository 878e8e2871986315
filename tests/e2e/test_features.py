"""The table of features against the binary, the chart and doctor.

test_chart.py runs the service under the permissions that the chart makes of the table.
"""

import json
import re

import pytest

from chart import CHART
from features import SCOPES, features, parse_yaml
from laptop import run
from openshift import install_crds
from scene import eventually
from testbed import objects
from testbed.recommender import run_snug

EVERYTHING = {
    "externalMetrics": {"cpu": "Cores", "memory": "example.com|bytes"},
    "capacity": {"fitNodes": True, "metrics": True, "syncMachineSets": True},
    "fitQuotas": True,
    "withHpas": True,
    "grpc": {"enabled": True, "tlsSecret": "tls", "tokenAuth": True},
    "lease": {"name": "ours"},
}


def test_rows_have_only_known_keys():
    """The chart and doctor would pass over a misspelt one."""
    for row in features():
        assert row.keys() <= {"flag", "unless", "values", *SCOPES}
        for need in (need for scope in SCOPES for need in row.get(scope, [])):
            assert need.keys() <= {"allow", "name", "error", "warning"}
            assert re.fullmatch(r"[a-z]+(,[a-z]+)*( [^ ,]+)+", need["allow"])


def test_every_flag_is_the_binarys():
    known = set(re.findall(r"^  (--[\w-]+)", run("serve", "--help").stdout, re.MULTILINE))
    used = {
        flag for row in features() for flag in [row.get("flag"), *row.get("unless", [])] if flag
    }
    assert "--fit-nodes" in used
    assert {flag.partition("=")[0] for flag in used} <= known


def test_every_value_is_the_charts():
    all_defaults = parse_yaml((CHART / "values.yaml").read_text())
    whole_schema = json.loads((CHART / "values.schema.json").read_text())
    paths = {path for row in features() for path in row.get("values", [])}
    assert "capacity.fitNodes" in paths
    for path in paths:
        defaults, schema = all_defaults, whole_schema
        for key in path.split("."):
            assert key in defaults, f"values.yaml lacks {path}"
            assert key in schema["properties"], f"values.schema.json lacks {path}"
            defaults, schema = defaults[key], schema["properties"][key]


def findings(scene):
    """Whatever the exit code, since a change of roles takes a moment to hold."""
    kubeconfig = f"--kubeconfig={scene.plane.admin_kubeconfig}"
    check = json.loads(run_snug("doctor", "-ojson", "-n", scene.name, kubeconfig).stdout)["checks"][
        1
    ]
    assert check["name"] == "permissions"
    assert check["result"] != "skipped"
    return check["findings"]


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"events": False, "history": {"source": "prometheus", "prometheusAddress": "http://p"}},
        EVERYTHING,
        EVERYTHING | {"shadow": True},
    ],
    ids=["defaults", "least", "everything", "shadow"],
)
def test_doctor_asks_for_what_the_chart_grants(scene, install, values):
    install_crds(scene.plane)
    release = install(**values)
    pod = objects.pod(scene.name, "snug", {}, [])
    scene.api.create(pod | {"spec": release.pod["spec"]})
    eventually(lambda: findings(scene), [])

    granted = release.granted()
    for kind in ("RoleBinding", "ClusterRoleBinding"):
        for binding in scene.api.items("rbac.authorization.k8s.io/v1", kind):
            if objects.name_of(binding).split(":")[:2] == ["snug", scene.name]:
                scene.api.delete(binding)

    def not_asked_for():
        asked = set()
        for finding in findings(scene):
            verbs, what = re.match(
                r"It may not (\w+(?:, \w+)*) ([^ ,]+)", finding["message"]
            ).groups()
            asked |= {(verb, what) for verb in verbs.split(", ")}
        # Cluster API and Karpenter are not installed here.
        absent = ("machinedeployments", "nodepools")
        optional = {(verb, what) for verb in ("list", "watch") for what in absent}
        # Only a writer of checkpoints gets single VPAs.
        if ("delete", "verticalpodautoscalercheckpoints") not in granted:
            optional.add(("get", "verticalpodautoscalers"))
        return granted - asked - optional

    eventually(not_asked_for, set())
