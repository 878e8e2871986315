"""The ways to prove who we are, and to follow credentials that change."""

import json
import shutil
import sys

import pytest

from expected import target_for
from scene import NOW, eventually, spike
from testbed import fault_proxy
from testbed.certificates import Authority
from testbed.tunnel import Tunnel
from testbed.units import GI


def expect_still_working(scene, web):
    scene.play(spike(web.pods[0], 2 * GI, at=NOW))
    scene.expect_memory(target_for(2 * GI))


def revoke(proxy, token):
    """Answers 401 at once, where the API server would trust its cache for ten seconds more."""

    def fault(exchange, fetch):
        revoked = exchange.headers["Authorization"] == f"Bearer {token}"
        (fault_proxy.refuse(401) if revoked else fault_proxy.relay)(exchange, fetch)

    return proxy.injecting("", fault)


def rotate_token(scene, proxy, web, store):
    second = scene.plane.account()
    store(second.token)
    with revoke(proxy, scene.account.token):
        expect_still_working(scene, web)
    eventually(lambda: any(r.is_write for r in scene.plane.audit.requests(second.user)), True)
    for token in (scene.account.token, second.token):
        assert token not in scene.snug.log()


def test_a_token_file_is_read_again_when_its_token_is_revoked(scene, proxy, tmp_path):
    file = tmp_path / "token"
    file.write_text(f"{scene.account.token}\n")
    scene.connect({"tokenFile": str(file)}, {"server": proxy.url})
    rotate_token(scene, proxy, scene.quiet_web(), file.write_text)


def test_an_exec_plugin_is_run_once_for_each_token(scene, proxy, tmp_path):
    version = "client.authentication.k8s.io/v1"
    reply, calls = tmp_path / "reply", tmp_path / "calls"

    def store(token):
        credential = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}
        reply.write_text(json.dumps(credential))

    script = """
import os, sys
print(os.environ["KUBERNETES_EXEC_INFO"].strip(), file=open(os.environ["CALLS"], "a"))
print(open(sys.argv[1]).read())
"""
    plugin = {
        "apiVersion": version,
        "command": sys.executable,
        "args": ["-c", script, str(reply)],
        "env": [{"name": "CALLS", "value": str(calls)}],
        "interactiveMode": "Never",
    }
    store(scene.account.token)
    scene.connect({"exec": plugin}, {"server": proxy.url})
    rotate_token(scene, proxy, scene.quiet_web(), store)
    asked = [json.loads(line) for line in calls.read_text().splitlines()]
    assert [info["apiVersion"] for info in asked] == [version, version]


def test_a_client_certificate(scene):
    pair = scene.plane.authority.client(scene.account.user)
    scene.connect({"client-certificate": str(pair.certificate), "client-key": str(pair.key)})
    scene.quiet_web()
    assert scene.writes()


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_a_proxy_url_with_a_password(scene, scheme):
    with Tunnel(scene.plane, scheme) as tunnel:
        scene.connect(cluster={"proxy-url": tunnel.url})
        scene.quiet_web()
        assert tunnel.connections() > 0
    scene.snug.wait_for("a complaint that the proxy is gone", lambda: "Cannot" in scene.snug.log())
    assert "hush" not in scene.snug.log()


def test_an_https_proxy_needs_a_certificate_from_the_servers_ca(scene, tmp_path):
    with Tunnel(scene.plane, "https", Authority(tmp_path / "stranger").server()) as tunnel:
        scene.connect(cluster={"proxy-url": tunnel.url})
        snug = scene.launch()
        snug.wait_for("the refusal", lambda: "certificate" in snug.log())
        assert (tunnel.connections(), scene.requests()) == (0, [])


def test_a_server_is_distrusted_until_the_ca_file_vouches_for_it(scene, proxy, tmp_path):
    trusted = shutil.copy(scene.plane.authority.certificate, tmp_path / "ca.crt")
    scene.connect(cluster={"server": proxy.url, "certificate-authority": str(trusted)})
    web = scene.quiet_web()

    successor = Authority(tmp_path / "successor")
    proxy.present(successor.server())
    scene.snug.wait_loops(2)
    seen = len(proxy.seen)
    scene.snug.wait_loops(3)
    assert len(proxy.seen) == seen
    assert "certificate" in scene.snug.log()

    shutil.copy(successor.certificate, trusted)
    expect_still_working(scene, web)
