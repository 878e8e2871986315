"""The permissions that upstream's recommender 1.7.1 is installed with, and no others."""

from testbed.api import Api, Json
from testbed.waiting import wait_for

_GROUP = "rbac.authorization.k8s.io"
_READ = "get list watch"
_VPA_GROUPS = ["autoscaling.k8s.io", "poc.autoscaling.k8s.io"]


def rule(groups: list[str], resources: str, verbs: str, names: str = "") -> Json:
    """All but `groups` are words separated by spaces."""
    return {
        "apiGroups": groups,
        "resources": resources.split(),
        "verbs": verbs.split(),
        "resourceNames": names.split(),
    }


RECOMMENDER_RULES = [
    rule([""], "pods nodes limitranges replicationcontrollers", _READ),
    rule([""], "namespaces", "get list"),
    rule(["", "events.k8s.io"], "events", f"{_READ} create patch update"),
    rule(["apps"], "deployments replicasets statefulsets daemonsets", _READ),
    rule(["batch"], "jobs cronjobs", _READ),
    rule(["*"], "*/scale", "get watch"),
    rule(["metrics.k8s.io"], "pods", "get list"),
    rule(_VPA_GROUPS, "verticalpodautoscalers", _READ),
    rule(["autoscaling.k8s.io"], "verticalpodautoscalers/status", "get patch"),
    rule(_VPA_GROUPS, "verticalpodautoscalercheckpoints", f"{_READ} create patch delete"),
]

# These hold in kube-system only.
LEASE_RULES = [
    rule(["coordination.k8s.io"], "leases", "create"),
    rule(
        ["coordination.k8s.io"],
        "leases",
        "get watch update",
        names="vpa-recommender vpa-recommender-lease",
    ),
]


def grant(api: Api, user: str, rules: list[Json], namespace: str | None = None) -> None:
    """Adds to a user's permissions, cluster-wide or in a namespace; returns once they hold."""
    kind = "Role" if namespace else "ClusterRole"
    common = {"apiVersion": f"{_GROUP}/v1"}
    metadata = {"name": "", "generateName": "testbed-", "namespace": namespace}
    role = api.create({**common, "kind": kind, "metadata": metadata, "rules": rules})
    binding = {
        "kind": f"{kind}Binding",
        "metadata": metadata,
        "roleRef": {"apiGroup": _GROUP, "kind": kind, "name": role["metadata"]["name"]},
        "subjects": [{"apiGroup": _GROUP, "kind": "User", "name": user}],
    }
    api.create(common | binding)

    first = rules[0]
    resource, _, subresource = first["resources"][0].partition("/")
    attributes = {
        "group": first["apiGroups"][0],
        "resource": resource,
        "subresource": subresource,
        "verb": first["verbs"][0],
        "name": next(iter(first["resourceNames"]), ""),
        "namespace": namespace,
    }
    review = {"spec": {"user": user, "resourceAttributes": attributes}}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    wait_for(f"{user}'s permissions", lambda: api.call("POST", path, review)["status"]["allowed"])
