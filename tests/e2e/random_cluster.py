"""Seeded clusters, about 40% full, with every constraint that `snug capacity` models."""

import itertools
import random
from collections import Counter

from testbed import nodes, objects

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
DRIVER = "disk.example"
NAMESPACES = {"front": {"tier": "front"}, "back": {"tier": "back"}}
AGENT = (100, 128)  # millicores and MiB, as all sizes here
TAINT = {"key": "batch", "effect": "NoSchedule"}
TRAITS = {
    "plain": 6,
    "zone spread": 4,
    "host spread": 1,
    "both spreads": 1,
    "anti-affinity": 2,
    "anti-affinity across namespaces": 1,
    "affinity": 1,
    "two affinities": 1,
    "volumes": 3,
    "host port": 1,
    "two zones": 1,
}


def selecting(app):
    return {"labelSelector": {"matchLabels": {"app": app}}}


def among(key, *values):
    requirement = {"key": key, "operator": "In", "values": list(values)}
    return {"nodeSelectorTerms": [{"matchExpressions": [requirement]}]}


class RandomCluster:
    """`others` are to be created before `pods`. `traits` has each app's."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.seed = seed
        self.nodes, self.sizes, self.used, self.limits = {}, {}, {}, {}
        self.pods, self.others, self.traits, self.homes = [], [], {}, {}
        pool = {self.random.choice(["karpenter.sh/nodepool", nodes.POOL_LABEL]): "workers"}
        for index in range(self.random.randint(12, 24)):
            self.add_node(f"s{seed}-n{index:02}", "abc"[index % 3], pool)
        cores = sum(size[0] for size in self.sizes.values())
        full = self.random.uniform(0.3, 0.5)
        while sum(used[0] for used in self.used.values()) < full * cores:
            self.add_app(f"s{seed}-app{len(self.traits)}")

    def most_removable(self):
        """By the sums of CPU and of memory alone, as if pods could be cut anywhere."""
        needed = 0
        for resource in (0, 1):
            load = sum(used[resource] - AGENT[resource] for used in self.used.values())
            rooms = sorted(
                (s[resource] - AGENT[resource] for s in self.sizes.values()), reverse=True
            )
            needed = max(needed, 1 + sum(room < load for room in itertools.accumulate(rooms)))
        return len(self.nodes) - needed

    def zone(self, node):
        return self.nodes[node]["metadata"]["labels"][ZONE]

    def add_node(self, name, zone, pool):
        cores = self.random.choice([4, 8, 8])
        labels = {ZONE: zone, HOST: name, **pool}
        self.nodes[name] = nodes.node(name, str(cores), f"{4 * cores}Gi", labels)
        self.nodes[name]["spec"] = {"taints": [TAINT] if self.random.random() < 0.1 else None}
        self.sizes[name], self.used[name] = (cores * 1000, cores * 4096), [0, 0]
        self.limits[name] = self.random.randint(2, 4)
        driver = {"name": DRIVER, "nodeID": name, "allocatable": {"count": self.limits[name]}}
        spec = {"drivers": [driver]}
        self.others.append(objects.new("storage.k8s.io/v1", "CSINode", None, name, spec=spec))
        agent = self.add_pod("back", f"agent-{name}", {"app": "agent"}, AGENT, name, {})
        agent["metadata"]["annotations"] = {
            "cluster-autoscaler.kubernetes.io/daemonset-pod": "true"
        }

    def add_pod(self, namespace, name, labels, size, node, spec):
        container = objects.container(cpu=f"{size[0]}m", memory=f"{size[1]}Mi")
        pod = objects.new("v1", "Pod", namespace, name)
        pod["metadata"]["labels"] = labels
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "owner", "uid": "1"}
        pod["metadata"]["ownerReferences"] = [owner | {"controller": True}]
        pod["spec"] = {"containers": [container], "nodeName": node, **spec}
        self.used[node] = [used + more for used, more in zip(self.used[node], size, strict=True)]
        self.pods.append(pod)
        return pod

    def spread(self, app, key, skews):
        choice = self.random.choice
        constraint = {
            "topologyKey": key,
            "maxSkew": choice(skews),
            "whenUnsatisfiable": "DoNotSchedule",
            "nodeAffinityPolicy": choice(["Honor", "Honor", "Ignore"]),
            "nodeTaintsPolicy": choice(["Honor", "Ignore"]),
        }
        extra = choice([{}, {}, {"minDomains": choice([2, 3, 4])}, {"matchLabelKeys": ["version"]}])
        return constraint | selecting(app) | extra

    def rules(self, app, trait):
        """A part of the pods' spec."""
        other = self.random.choice(list(self.traits))
        anywhere = {
            "namespaceSelector": self.random.choice([{}, {"matchLabels": {"tier": "back"}}])
        }
        spreads = {
            "zone spread": [(ZONE, [1, 1, 2])],
            "two zones": [(ZONE, [1])],
            "host spread": [(HOST, [1, 2])],
            "both spreads": [(ZONE, [1, 2]), (HOST, [2])],
        }.get(trait, [])
        near = selecting(other) | {"topologyKey": ZONE, "namespaceSelector": {}}
        versioned = {"labelSelector": {"matchLabels": {"version": "1"}}, "topologyKey": HOST}
        kind, terms = {
            "anti-affinity": ("podAntiAffinity", [selecting(app) | {"topologyKey": HOST}]),
            "anti-affinity across namespaces": (
                "podAntiAffinity",
                [selecting(other) | {"topologyKey": HOST} | anywhere],
            ),
            "affinity": ("podAffinity", [near]),
            "two affinities": ("podAffinity", [near, versioned | {"namespaceSelector": {}}]),
        }.get(trait, (None, None))
        affinity = {kind: {REQUIRED: terms}} if kind else {}
        if trait == "two zones":
            affinity["nodeAffinity"] = {REQUIRED: among(ZONE, "a", "b")}
        return {
            "topologySpreadConstraints": [self.spread(app, *own) for own in spreads],
            "affinity": affinity,
            "tolerations": [{"key": "batch", "operator": "Exists"}] * self.random.randint(0, 1),
        }

    def add_volume(self, namespace, name, node):
        self.limits[node] -= 1
        size, modes = {"storage": "1Gi"}, {"accessModes": ["ReadWriteOnce"]}
        source = {"csi": {"driver": DRIVER, "volumeHandle": name}, "capacity": size}
        volume = objects.new("v1", "PersistentVolume", None, name, spec=source | modes)
        if self.random.random() < 0.8:
            volume["spec"]["nodeAffinity"] = {"required": among(ZONE, self.zone(node))}
        else:
            volume["metadata"]["labels"] = {ZONE: self.zone(node)}
        spec = {"volumeName": name, "resources": {"requests": size}} | modes
        claim = objects.new("v1", "PersistentVolumeClaim", namespace, name, spec=spec)
        claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
        self.others += [volume, claim]
        return [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]

    def choose_node(self, app, trait, size, spec):
        """Much as the scheduler would: apart from its own kind, and on the emptiest."""
        own = self.homes[app]
        zones = Counter(map(self.zone, own))
        wanted = [
            term["labelSelector"]["matchLabels"].get("app")
            for term in spec["affinity"].get("podAffinity", {}).get(REQUIRED, [])
        ]
        partners = self.homes[wanted[0]] if wanted and wanted[0] != app else []

        def fits(node):
            return (
                all(self.used[node][r] + size[r] <= self.sizes[node][r] for r in (0, 1))
                and (spec["tolerations"] or not self.nodes[node]["spec"]["taints"])
                and (trait != "volumes" or self.limits[node] > 0)
                and (trait != "two zones" or self.zone(node) != "c")
                and (not partners or node in partners)
            )

        def rank(node):
            return node in own, zones[self.zone(node)], self.used[node][0] / self.sizes[node][0]

        return min(filter(fits, self.nodes), key=rank, default=None)

    def add_app(self, app):
        (trait,) = self.random.choices(list(TRAITS), TRAITS.values())
        self.traits[app], self.homes[app] = trait, []
        namespace = self.random.choice(list(NAMESPACES))
        cpu = self.random.choice([100, 250, 500, 500, 1000, 1500])
        size = (cpu, cpu * self.random.choice([1, 2, 4, 6]))
        spec = self.rules(app, trait)
        for index in range(self.random.randint(2, 6)):
            if not (node := self.choose_node(app, trait, size, spec)):
                break
            name, labels = f"{app}-{index}", {"app": app, "version": self.random.choice("1112")}
            pod = self.add_pod(namespace, name, labels, size, node, spec)
            self.homes[app].append(node)
            if trait == "volumes":
                pod["spec"]["volumes"] = self.add_volume(namespace, name, node)
            if trait == "host port":
                port = 8000 + len(self.traits)
                pod["spec"]["containers"][0]["ports"] = [{"containerPort": port, "hostPort": port}]
        if self.random.random() < 0.4:
            rule = self.random.choice([{"maxUnavailable": 1}, {"minAvailable": "50%"}])
            spec = {"selector": {"matchLabels": {"app": app}}} | rule
            self.others.append(
                objects.new("policy/v1", "PodDisruptionBudget", namespace, app, spec=spec)
            )
