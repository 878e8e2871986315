"""The gRPC API with no Kubernetes at all."""

import os
import shutil

import pytest

from expected import target_for
from grpcurl import PROTO, SERVICE, Grpcurl, address_of
from laptop import run
from scene import NOW, eventually
from testbed import ROOT
from testbed.certificates import Authority
from testbed.process import Process
from testbed.recommender import snug_binary
from testbed.units import GI, HOUR, MINUTE, timestamp

SERVE = ("serve", "--standalone", "--grpc-address=127.0.0.1:0")


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*flags):
        command = [snug_binary(), *SERVE, f"--state-dir={tmp_path}/state", *flags]
        snug = Process(command, tmp_path / f"{len(started)}.log")
        started.append(snug)
        snug.wait_for("the state", lambda: "Loaded" in snug.log())
        return snug, Grpcurl(address_of(snug))

    yield start
    for snug in started:
        snug.kill()
        print(snug.log())


def item(time, workload="web", **fields):
    return {"workload": workload, "pod": "a", "container": "app", "time": timestamp(time), **fields}


def hour(workload="web", end=NOW):
    usage = {"cpu_millicores": 500, "memory_bytes": GI}
    return [item(time, workload, usage=usage) for time in range(end - HOUR, end, MINUTE)]


def app_of(recommendation):
    return recommendation["containers"][0]


def refused_start(*arguments):
    return run(*arguments, code=1).stderr


def test_grpcurl_lists_and_calls_every_method(start, tmp_path):
    snug, api = start()
    assert api.health() == "SERVING"
    assert {SERVICE, "grpc.health.v1.Health"} <= set(api.run("list").stdout.split())
    assert [
        name.removeprefix(f"{SERVICE}.") for name in api.run("list", SERVICE).stdout.split()
    ] == [
        "Explain",
        "GetRecommendation",
        "Ingest",
        "ListRecommendations",
        "Preview",
        "WatchRecommendations",
    ]

    with api.watch(tmp_path / "watch") as watch:
        declare = {"workloads": [{"name": "web"}, {"name": "batch/nightly"}]}
        assert api.stream("Ingest", declare, {"samples": hour()}) == [
            {"accepted": 2},
            {"accepted": 60},
        ]
        watch.wait_for("the values", lambda: "587m" in watch.log())
        app = app_of(api.call("GetRecommendation", name="web"))
        assert (app["cpu"]["target"], int(app["memory"]["target"])) == ("587", target_for(GI))

        page = api.call("ListRecommendations", page_size=1)
        assert page["recommendations"][0]["name"] == "batch/nightly"
        assert api.names(page_token=page["next_page_token"]) == ["web"]
        assert api.names(filter={"name_prefix": "w"}) == ["web"]

        cap = {"container": "*", "max_allowed": {"cpu_millicores": 400}}
        settings = {"margin": 0, "container_policies": [cap]}
        preview = api.call("Preview", name="web", settings=settings)["preview"]
        assert app_of(preview)["cpu"]["reasons"]["summary"] == (
            "the 90th percentile of usage is 511m, plus a 0% margin gives 511m, "
            "lowered to 400m by maxAllowed"
        )

        api.call("Ingest", oom_kills=[item(NOW, memory_bytes=5 * GI)])
        app = app_of(api.call("Explain", name="web"))
        assert app["history"]["oom_kills"] == [
            {"time": timestamp(NOW), "bumped_bytes": str(6 * GI)}
        ]
        assert app["cpu"]["target"] == "587"
        assert app["cpu"]["reasons"]["histogram"] == [{"start": "477", "end": "511", "share": 1}]
        assert int(app["memory"]["target"]) == target_for(6 * GI)

        api.call("Ingest", delete_workloads=["web"])
        watch.expect("DELETED", "web")
        assert snug.terminate() == 0
        watch.wait()
        assert "Code: Unavailable" in watch.log()


def test_sizes_throttling_cache_and_the_limit_of_a_kill_reach_the_guards(start):
    _, api = start("--policy=adaptive")
    sized = {
        "usage": {"cpu_millicores": 100, "memory_bytes": 3 * GI // 2},
        "request": {"cpu_millicores": 400, "memory_bytes": GI},
        "limit": {"cpu_millicores": 500, "memory_bytes": 2 * GI},
    }
    signals = {"cpu_throttled": 0.5, "cache_bytes": 5 * GI // 4}
    fields = {"plain": sized, "signalled": sized | signals, "killed": sized}
    samples = [
        item(time, name, **own)
        for name, own in fields.items()
        for time in range(NOW - HOUR, NOW, MINUTE)
    ]
    kill = item(NOW, "killed", memory_bytes=GI, limit_bytes=2 * GI)
    declare = [{"name": name} for name in fields]
    reply = api.call("Ingest", workloads=declare, samples=samples, oom_kills=[kill])
    assert reply == {"accepted": 3 + 3 * 60 + 1}

    def guarded(name, resource):
        own = app_of(api.call("Explain", name=name))[resource]
        assert own["reasons"]["guarded_target"] == own["target"]
        return own["reasons"]["guard"], int(own["target"])

    assert guarded("plain", "cpu") == ("STEP_NO_EVIDENCE", 400)
    assert int(app_of(api.call("Explain", name="plain"))["memory"]["target"]) > 3 * GI // 2
    # Twice the request brings twice the limit.
    assert guarded("signalled", "cpu") == ("STEP_CPU_LIMIT", 800)
    assert guarded("signalled", "memory") == ("STEP_FOLLOWS_LIMIT", GI)
    # The limit that was hit, plus 20%, plus a margin of 15%.
    assert guarded("killed", "memory") == ("STEP_OOM_KILL", pytest.approx(2 * GI * 1.2 * 1.15))


def test_bad_requests_get_the_right_codes_and_spoil_nothing_else(start):
    _, api = start()
    bad = [item(NOW, "typo", usage={"cpu_millicores": 1}), item(NOW, usage={"memory_bytes": -1})]
    reply = api.call("Ingest", workloads=[{"name": "web"}, {}], samples=bad + hour())
    assert (reply["accepted"], reply["rejected"], len(reply["errors"])) == (61, 3, 3)
    for method, request, code in [
        ("GetRecommendation", {"name": "typo"}, "NotFound"),
        ("Explain", {}, "InvalidArgument"),
        ("ListRecommendations", {"page_token": "?"}, "InvalidArgument"),
        ("ListRecommendations", {"filter": {"policy": 9}}, "InvalidArgument"),
        ("Preview", {"name": "web", "settings": {"cpu_percentile": 90}}, "InvalidArgument"),
        ("Ingest", {"delete_workloads": ["web"] * 10_001}, "InvalidArgument"),
        ("Ingest", {"delete_workloads": ["web", "x" * (5 << 20)]}, "ResourceExhausted"),
    ]:
        assert api.refusal(method, **request)[0] == code, method
    assert api.adding("-max-time", "1").refusal("WatchRecommendations")[0] == "DeadlineExceeded"
    assert api.names() == ["web"]


def test_a_back_fill_of_short_lived_pods_counts_once_and_locks_nothing_out(start):
    snug, api = start()
    usage = {"usage": {"memory_bytes": GI}}
    runs = [item(NOW - n * MINUTE, pod=f"run-{n}", **usage) for n in range(7200)]
    halves = [{"usage": {"cpu_millicores": 500}}, usage]
    crowd = [item(NOW, "wide", pod=f"p-{n}", **halves[n % 2]) for n in range(2000)]
    declare = [{"name": "web"}, {"name": "wide"}]
    assert api.call("Ingest", workloads=declare, samples=runs[:6000]) == {"accepted": 6002}
    assert api.call("Ingest", samples=runs[6000:] + crowd) == {"accepted": 3200}  # older ones
    assert snug.terminate() == 0

    _, api = start()
    assert api.call("Ingest", samples=runs + crowd) == {"repeated": 9200}
    kill = item(NOW - 1100 * MINUTE, pod="run-1100", memory_bytes=8 * GI)
    live = item(NOW, pod="live", **usage)
    assert api.call("Ingest", samples=[live], oom_kills=[kill]) == {"accepted": 2}


def test_history_survives_a_kill_and_counts_once_when_sent_again(start, tmp_path):
    snug, api = start()
    name = "../../web"
    kill = item(NOW, name, memory_bytes=2 * GI)
    api.call("Ingest", workloads=[{"name": name, "settings": {"margin": 0.5}}], oom_kills=[kill])
    api.call("Ingest", samples=hour(name))
    before = app_of(api.call("Explain", name=name))
    assert "another process" in refused_start(*SERVE, f"--state-dir={tmp_path}/state")
    snug.kill()

    _, api = start()
    assert api.call("Ingest", samples=hour(name), oom_kills=[kill]) == {"repeated": 61}
    assert app_of(api.call("Explain", name=name)) == before
    assert [path.parent.name for path in tmp_path.rglob("*.json")] == ["state"]


def test_only_a_certificate_from_the_ca_gets_in_and_certificates_reload(start, tmp_path):
    ours, theirs = Authority(tmp_path / "ours"), Authority(tmp_path / "theirs")
    pair = ours.server()
    _, plain = start(
        f"--grpc-tls-cert-file={pair.certificate}",
        f"--grpc-tls-key-file={pair.key}",
        f"--grpc-client-ca-file={ours.certificate}",
    )

    def caller(signer=None, trusts=ours):
        own = signer.client("scheduler") if signer else None
        identity = ("-cert", own.certificate, "-key", own.key) if own else ()
        options = ("-connect-timeout", "2", "-cacert", trusts.certificate)
        return Grpcurl(plain.address, *options, *identity)

    eventually(lambda: SERVICE in caller(ours).run("list").stdout, True)
    assert "Unauthenticated" in caller().run("list").stderr
    assert caller().adding(*PROTO).refusal("Ingest")[0] == "Unauthenticated"
    stranger = caller(theirs).adding(*PROTO).run(f"{SERVICE}/ListRecommendations")
    assert stranger.returncode != 0
    assert not stranger.stdout

    renewed = theirs.server()
    os.replace(renewed.key, pair.key)
    os.replace(renewed.certificate, pair.certificate)
    eventually(caller(ours, trusts=theirs).health, "SERVING")
    health = ("-import-path", ROOT / "api", "-proto", "grpc/health/v1/health.proto")
    assert caller(trusts=theirs).adding(*health).health() == "SERVING"


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        # The address is for documentation, so that nothing could listen there even by mistake.
        ("--grpc-address=192.0.2.1:8943", "needs TLS"),
        ("--grpc-address=192.0.2.1:8943 --grpc-tls-cert-file=a --grpc-tls-key-file=b", "identify"),
        ("--grpc-address=8943", "HOST:PORT"),
        ("--grpc-tls-cert-file=absent --grpc-tls-key-file=absent", "readable PEM file"),
        ("--grpc-token-auth", "needs Kubernetes"),
        ("--leader-elect", "--leader-elect"),
        ("--state-dir=", "needs --state-dir"),
    ],
)
def test_unsafe_or_impossible_flags_are_refused(tmp_path, flags, advice):
    assert advice in refused_start(*SERVE, f"--state-dir={tmp_path}", *flags.split())


def test_a_missing_module_is_named(tmp_path):
    (tmp_path / "bin").mkdir()
    alone = shutil.copy(snug_binary(), tmp_path / "bin")
    snug = Process([alone, *SERVE, f"--state-dir={tmp_path}"], tmp_path / "log")
    assert snug.wait() == 1
    assert "libsnug_grpc.so" in snug.log()
