"""The demo's Deployments as a team would keep them in git."""

import subprocess
from collections import Counter
from pathlib import Path

from testbed.demo.recording import Recording, WorkloadId

_DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata: {{name: "{name}", namespace: "{namespace}"}}
spec:
  replicas: {replicas}
  selector:
    matchLabels: {{app: "{name}"}}
  template:
    metadata:
      labels: {{app: "{name}"}}
    spec:
      containers:
"""
_CONTAINER = """\
        - name: "{name}"
          image: example.invalid/app
"""


def git(checkout: Path, *args: str) -> str:
    return subprocess.check_output(["git", "-C", checkout, *args], text=True)


def write_checkout(checkout: Path, recording: Recording, replicas: Counter[WorkloadId]) -> None:
    """Its files are staged, so that `git diff` shows what changes afterwards."""
    for workload, containers in recording.workloads.items():
        text = _DEPLOYMENT.format(**workload._asdict(), replicas=replicas[workload])
        for name, requests in sorted(containers.items()):
            text += _CONTAINER.format(name=name)
            if any(requests):
                text += "          resources:\n            requests:  # guessed at the launch\n"
            for resource, amount in requests._asdict().items():
                text += f"              {resource}: {amount}\n" if amount else ""
        folder = checkout / workload.namespace
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{workload.name}.yaml").write_text(text)
    git(checkout, "init", "--quiet")
    git(checkout, "add", "--force", ".")
