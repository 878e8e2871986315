"""Past usage for a real Prometheus, and the commands that read it."""

import csv
import json

from laptop import run
from scene import NOW
from testbed.time_series import info, usage
from testbed.units import DAY, GI, MINUTE

END = NOW // 3600 * 3600
TWO_DAYS = range(END - 2 * DAY, END + 1, MINUTE)
YESTERDAY = range(END - DAY, END + 1, MINUTE)
DAY_BEFORE = range(END - 2 * DAY, END - DAY, MINUTE)


def steady(namespace, pod, times=TWO_DAYS, cores=0.5, memory=GI, container="app", **labels):
    """A container as today's kubelets show it."""
    labels = {"namespace": namespace, "pod": pod, "container": container, "job": "kubelet"} | labels
    return usage(labels, times, [cores] * len(times), [memory] * len(times))


def owner(metric, namespace, kind, name, **labels):
    return info(
        metric,
        TWO_DAYS[::60],
        namespace=namespace,
        owner_kind=kind,
        owner_name=name,
        owner_is_controller="true",
        **labels,
    )


def reading(server, namespace):
    """The flags with which a command reads a namespace from `server`."""
    return [f"--prometheus-address={server.url}", f"--history-end={END}", "-n", namespace]


def exported(*flags, **options):
    """The rows that `snug export` gives."""
    return list(csv.DictReader(run("export", "-o", "-", *flags, **options).stdout.splitlines()))


def targets(*flags, **options):
    """What `snug recommend` gives, by "workload/container"."""
    output = json.loads(run("recommend", "-o", "json", *flags, **options).stdout)
    return {
        f"{workload['workload']}/{container['container']}": container["target"]
        for workload in output["workloads"]
        for container in workload["containers"]
    }
