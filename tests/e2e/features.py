"""The table of features, deploy/chart/files/features.yaml."""

import functools
import json
import subprocess

from chart import CHART
from testbed import rbac

SCOPES = ("served", "cluster", "lease")


def parse_yaml(text):
    """Python has no YAML parser, and kubectl takes any document that has a kind."""
    indented = "".join(f"  {line}\n" for line in text.splitlines())
    command = ["kubectl", "patch", "--local", "-f-", "--type=merge", "--patch={}", "-ojson"]
    document = f"apiVersion: v1\nkind: Text\ncontent:\n{indented}"
    return json.loads(subprocess.check_output(command, input=document, text=True))["content"]


@functools.cache
def features():
    return parse_yaml((CHART / "files/features.yaml").read_text())


def rules_for(flag):
    """The cluster-wide rules that a flag adds."""
    [feature] = [row for row in features() if row.get("flag") == flag]
    rules = []
    for need in feature["cluster"]:
        verbs, *words = need["allow"].split()
        for word in words:
            resource, _, api = word.partition(".")
            group = api.partition("/")[0]
            rules.append(
                rbac.rule([group], resource, verbs.replace(",", " "), need.get("name", ""))
            )
    return rules
