"""Managed Prometheus services, each imitated by a front end before a real Prometheus."""

import json
import os
import time

import pytest

from expected import HALF_A_CORE_AND_1GI
from laptop import run
from past import END, exported, steady, targets
from scene import eventually
from testbed.aws import ROLE, Aws, signature
from testbed.gateway import Gateway
from testbed.managed_prometheus import TOKEN, Amazon, Azure, Google, RbacProxy
from testbed.prometheus import Prometheus
from testbed.time_series import info
from testbed.units import DAY, GI, HOUR, MINUTE

LATELY = range(END - 2 * HOUR, END + 1, MINUTE)
LONG_AGO = range(END - 35 * DAY, END - 35 * DAY + 2 * HOUR, MINUTE)
LAST_WEEK = range(END - 5 * DAY, END - 5 * DAY + 2 * HOUR, MINUTE)
SIGNED = f"--prometheus-sigv4-region={Amazon.region}"
REQUEST = {"cpu": "100m"}
CELLAR = {"cellar/app": HALF_A_CORE_AND_1GI}


def owned(namespace, pod, times, kind, name):
    """A pod whose name says nothing, with what kube-state-metrics knows of it.

    It requests less than it uses, since hours of history are enough for a raise but not for a cut.
    """
    names = {"namespace": namespace, "pod": pod}
    request = {"container": "app", "resource": "cpu"}
    return [
        *steady(namespace, pod, times),
        info("kube_pod_owner", times, owner_kind=kind, owner_name=name, **names),
        info("kube_pod_container_resource_requests", times, 0.1, **names, **request),
    ]


@pytest.fixture(scope="module")
def estate():
    """Of its three namespaces, two have been empty for days."""
    parent = {"replicaset": "rs", "owner_kind": "Deployment", "owner_name": "press"}
    with Prometheus() as prometheus:
        prometheus.write(
            [
                *owned("attic", "old", LONG_AGO, "DaemonSet", "lamp"),
                *owned("barn", "gone", LAST_WEEK, "ReplicaSet", "rs"),
                info("kube_replicaset_owner", LAST_WEEK, namespace="barn", **parent),
                *owned("orchard", "here", LATELY, "StatefulSet", "cellar"),
            ]
        )
        yield prometheus


@pytest.fixture
def aws():
    with Aws() as aws:
        yield aws


@pytest.fixture
def amazon(estate, aws):
    with Amazon(estate, aws) as amazon:
        yield amazon


def through(front, *flags):
    return [f"--prometheus-address={front.address}", f"--history-end={END}", *flags]


def credentials(source, aws, folder):
    """An environment that names one source. Any service that it could lead to is `aws`."""
    token = folder / "token"
    token.write_text(aws.identity + "\n")
    env = {"HOME": str(folder), "AWS_ENDPOINT_URL_STS": aws.url}
    match source:
        case "keys":
            keys = aws.issue(temporary=False)
            env |= {"AWS_ACCESS_KEY_ID": keys.id, "AWS_SECRET_ACCESS_KEY": keys.secret}
        case "session":
            keys = aws.issue()
            env |= {"AWS_ACCESS_KEY_ID": keys.id, "AWS_SECRET_ACCESS_KEY": keys.secret}
            env |= {"AWS_SESSION_TOKEN": keys.token}
        case "profile":
            keys = aws.issue(temporary=False)
            (folder / ".aws").mkdir()
            (folder / ".aws/credentials").write_text(
                f"[work]\naws_access_key_id = {keys.id}\naws_secret_access_key = {keys.secret}\n"
                "[default]\naws_access_key_id = OTHER\naws_secret_access_key = hush\n"
            )
            env |= {"AWS_PROFILE": "work"}
        case "irsa":
            env |= {"AWS_WEB_IDENTITY_TOKEN_FILE": str(token), "AWS_ROLE_ARN": ROLE}
        case "pod identity":
            env |= {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{aws.url}/v1/credentials"}
            env |= {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": str(token)}
        case "node":
            env |= {"AWS_EC2_METADATA_SERVICE_ENDPOINT": aws.url}
    return env


@pytest.mark.parametrize("service", [Google, Azure, Amazon, RbacProxy])
def test_each_service_gives_what_prometheus_does(estate, aws, tmp_path, service):
    signs = service is Amazon
    env = credentials("irsa", aws, tmp_path)
    with Amazon(estate, aws) if signs else service(estate) as front:
        flags = through(front, SIGNED if signs else f"--prometheus-bearer-token={TOKEN}")
        long = ["--history-length=36d", "--history-resolution=1h"]
        done = run("recommend", "-q", "-o", "json", *flags, *long, env=env)
        fine = ["-n", "barn", "--history-length=6d", "--history-resolution=1m"]
        rows = exported(*flags, *fine, env=env)
    assert done.stderr == ""
    assert [
        (w["namespace"], w["kind"], w["workload"], c["request"], c["target"])
        for w in json.loads(done.stdout)["workloads"]
        for c in w["containers"]
    ] == [
        ("attic", "DaemonSet", "lamp", REQUEST, HALF_A_CORE_AND_1GI),
        ("barn", "Deployment", "press", REQUEST, HALF_A_CORE_AND_1GI),
        ("orchard", "StatefulSet", "cellar", REQUEST, HALF_A_CORE_AND_1GI),
    ]
    assert [(int(r["timestamp"]), r["cpu_cores"], r["memory_bytes"]) for r in rows] == [
        (t, "0.5", str(GI)) for t in LAST_WEEK[1:]
    ]
    assert 0 < len(front.refused) < 30, "a limit is met, and then learnt"


def test_a_custom_owner_is_read_where_names_must_be_exact(prometheus):
    prometheus.write(owned("exact", "cellar-1", LATELY, "Database", "cellar"))
    with Google(prometheus) as front:
        flags = through(front, f"--prometheus-bearer-token={TOKEN}", "-n", "exact")
        (workload,) = json.loads(run("recommend", "-o", "json", *flags).stdout)["workloads"]
    assert (workload["kind"], workload["containers"][0]["request"]) == ("Database", REQUEST)


def test_partial_responses_stay_forbidden_after_another_refusal(estate):
    answered = []
    with Gateway(estate) as gateway:

        def refuse_long_ranges(exchange, asked):
            if "end" in asked and int(asked["end"][0]) - int(asked["start"][0]) > 3 * DAY:
                return not exchange.reply(400, b"too long", "text/plain")
            answered.append(asked.get("partial_response"))

        gateway.intercept = refuse_long_ranges
        flags = [f"--prometheus-address={gateway.url}", f"--history-end={END}", "-n", "orchard"]
        assert targets(*flags) == CELLAR
    assert answered == [["false"]] * len(answered)


def test_more_pods_than_fit_in_a_url(prometheus):
    pods = [f"{'long-' * 20}name-{i}" for i in range(110)]
    prometheus.write(series for pod in pods for series in steady("crowd", pod, LATELY[-11:]))
    with RbacProxy(prometheus) as front:
        flags = through(front, f"--prometheus-bearer-token={TOKEN}", "--history-length=10m")
        assert {row["pod"] for row in exported(*flags, "-n", "crowd")} == set(pods)


def test_the_signature_check_passes_amazons_own_example():
    headers = {"host": "example.amazonaws.com", "x-amz-date": "20150830T123600Z"}
    secret = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"
    scope = "20150830/us-east-1/service/aws4_request"
    assert (
        signature(secret, scope, "GET", "/?Param2=value2&Param1=value1", headers, b"")
        == "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500"
    )


@pytest.mark.parametrize("source", ["keys", "session", "profile", "irsa", "pod identity", "node"])
def test_aws_credentials(amazon, aws, tmp_path, source):
    env = credentials(source, aws, tmp_path)
    assert targets(*through(amazon, SIGNED, "--history-length=1h"), env=env) == CELLAR
    assert (len(aws.issued), amazon.refused) == (1, [])


def test_a_get_is_signed_after_a_post(amazon, aws, tmp_path):
    env = credentials("session", aws, tmp_path)
    failed = run("recommend", *through(amazon, SIGNED, "-n", "nowhere"), env=env, code=1)
    assert "orchard" in failed.stderr.partition("Its namespaces")[2]
    assert amazon.refused == []


@pytest.mark.parametrize("outage", [False, True])
def test_keys_are_renewed_early_and_kept_while_that_fails(amazon, aws, tmp_path, outage):
    env = credentials("irsa", aws, tmp_path)
    aws.lifetime = 6
    serve = amazon.intercept

    def outlast_half_of_the_keys(exchange, asked):
        if "label/" in exchange.path and aws.lifetime == 6:
            aws.lifetime, aws.down, aws.identity = 3600, outage, "hush-rotated"
            (tmp_path / "token").write_text(aws.identity)
            time.sleep(3)
        return serve(exchange, asked)

    amazon.intercept = outlast_half_of_the_keys
    assert targets(*through(amazon, SIGNED, "--history-length=1h"), env=env) == CELLAR
    assert (len(aws.issued), amazon.refused) == (1 if outage else 2, [])


def test_revoked_keys_are_replaced_once_for_all_queries(amazon, aws, tmp_path):
    serve = amazon.intercept

    def revoke(exchange, asked):
        if "kube_pod" in str(asked):
            aws.revoked.add(aws.issued[0])
        return serve(exchange, asked)

    amazon.intercept = revoke
    env = credentials("pod identity", aws, tmp_path)
    assert targets(*through(amazon, SIGNED, "-n", "orchard"), env=env) == CELLAR
    assert len(aws.issued) == 2


@pytest.mark.parametrize(
    ("source", "flags", "code", "message"),
    [
        ("none", [], 1, "for Amazon --prometheus-sigv4-region"),
        ("none", [SIGNED], 2, "there are no AWS credentials"),
        ("session", ["--prometheus-sigv4-region=us-east-1"], 1, "check --prometheus-sigv4-region"),
        ("session", ["--prometheus-sigv4-region=a:b"], 2, "must be like eu-west-1"),
        ("session", [SIGNED, "--prometheus-bearer-token=hush"], 2, "keep one"),
        ("irsa", [SIGNED], 1, "$AWS_ROLE_ARN: HTTP 400 InvalidIdentityToken"),
        ("pod identity", [SIGNED], 1, "$AWS_CONTAINER_CREDENTIALS_FULL_URI: HTTP 401"),
    ],
)
def test_aws_errors_name_the_fix_and_no_secret(amazon, aws, tmp_path, source, flags, code, message):
    env = credentials(source, aws, tmp_path)
    aws.identity = "another"
    failed = run("recommend", *through(amazon, *flags), env=env, code=code)
    assert message in failed.stderr
    assert "hush" not in failed.stderr


def test_an_error_that_repeats_the_session_token(amazon, aws, tmp_path):
    amazon.intercept = lambda exchange, _: (
        not exchange.reply(406, f"not for {exchange.headers['X-Amz-Security-Token']}".encode())
    )
    env = credentials("session", aws, tmp_path)
    failed = run("recommend", *through(amazon, SIGNED), env=env, code=1)
    assert 'HTTP 406 "not for ..."' in failed.stderr


@pytest.mark.parametrize("service", [Azure, Amazon])
def test_the_recommender_finds_pods_that_are_long_gone(
    scene, prometheus, aws, tmp_path, monkeypatch, service
):
    scene.workload("web", kind="StatefulSet")
    prometheus.write(owned(scene.name, "gone", LAST_WEEK, "StatefulSet", "web"))
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in credentials("pod identity", aws, tmp_path).items():
        monkeypatch.setenv(name, value)
    signs = service is Amazon
    with Amazon(prometheus, aws) if signs else Azure(prometheus) as front:
        login = SIGNED if signs else f"--prometheus-bearer-token={TOKEN}"
        snug = scene.start("--storage=prometheus", f"--prometheus-address={front.address}", login)
        eventually(lambda: scene.target("web"), HALF_A_CORE_AND_1GI)
    assert "hush" not in snug.log()
