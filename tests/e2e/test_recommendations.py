"""Usage in, upstream's values out."""

import pytest

from scene import NOW, eventually
from testbed.pod_metrics import steady
from testbed.units import GI, HOUR


@pytest.mark.parametrize("encoding", ["protobuf", "json"])
def test_an_hour_of_steady_usage(scene, encoding):
    scene.metrics_server.speaks_protobuf = encoding == "protobuf"
    web = scene.workload("web")
    scene.start("--status-tolerance=0")
    scene.play(steady(web.pods, NOW - HOUR, NOW, cores=0.5, memory=GI))
    eventually(lambda: scene.memory_target("web"), 1238659775)
