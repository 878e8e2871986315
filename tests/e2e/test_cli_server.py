"""status, explain and report with --server."""

import json
import re

from grpcurl import address_of
from laptop import published, run, snug
from scene import eventually
from testbed.objects import container


def test_a_shadow_is_shown_beside_the_published_targets(scene):
    published(scene, "web", container(cpu="1"))
    scene.start("--shadow", "--grpc-address=127.0.0.1:0", "--recommendation-margin-fraction=0.3")
    server = f"--server={address_of(scene.snug)}"

    def cpu():
        items = json.loads(snug(scene, "status", server, "-ojson").stdout)["items"]
        return [(i["cpu"]["request"], i["cpu"]["published"], i["cpu"]["live"]) for i in items]

    eventually(cpu, [(1000, 587, 664)])
    assert re.search(
        r"CPU +TARGET +LIVE .*\n.* 1.00 +587m +664m ", snug(scene, "status", server).stdout
    )
    text = " ".join(snug(scene, "explain", "web", server).stdout.split())
    assert "The server gives 664m, not the published 587m" in text
    assert "plus a 30% margin gives 664m" in text
    assert '"kind":"histogram"' in snug(scene, "report", server, "-o-").stdout

    done = snug(scene, "status", server, account=scene.plane.account([]))
    assert "Requests and published targets are missing" in done.stderr
    assert re.search(r"web +app +1 +- +664m", done.stdout)
    assert "nobody" in snug(scene, "explain", "nobody", server, code=1).stderr


def test_a_servers_flag_is_refused_without_a_server():
    refused = run("status", "--server-ca-file=ca.crt", code=2)
    assert "--server-ca-file has no effect without --server" in refused.stderr
