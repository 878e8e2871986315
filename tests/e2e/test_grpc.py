"""The gRPC API in a cluster, and who may call it."""

from pathlib import Path

import laptop
from expected import target_for
from grpcurl import PROTO, Grpcurl, address_of
from scene import NOW, QUIET, eventually, hour_of
from testbed import objects, rbac
from testbed.namespace import Namespace
from testbed.units import GI, timestamp

LISTEN = "--grpc-address=127.0.0.1:0"
READ_VPAS = [rbac.rule(["autoscaling.k8s.io"], "verticalpodautoscalers", "get list watch")]
REVIEWS = [
    rbac.rule(["authentication.k8s.io"], "tokenreviews", "create"),
    rbac.rule(["authorization.k8s.io"], "subjectaccessreviews", "create"),
]


def memory_of(recommendation):
    return int(recommendation["containers"][0]["memory"]["target"])


def tls_flags(plane):
    pair = plane.serving_pair
    return f"--grpc-tls-cert-file={pair.certificate}", f"--grpc-tls-key-file={pair.key}"


def with_token(scene, token):
    header = ("-H", f"authorization: Bearer {token}") if token else ()
    trust = ("-cacert", scene.plane.authority.certificate)
    return Grpcurl(address_of(scene.snug), *trust, *header)


def explain_through_server(scene, vpa, *flags, **options):
    return laptop.snug(
        scene, "explain", vpa, f"--server={address_of(scene.snug)}", *flags, **options
    )


def test_the_api_is_not_even_loaded_unless_asked_for(scene):
    assert "grpc" not in Path(f"/proc/{scene.start().pid}/maps").read_text()


def test_the_api_follows_the_vpas(scene):
    web = scene.quiet_web(LISTEN)
    api = Grpcurl(address_of(scene.snug))
    got = api.call("GetRecommendation", namespace=scene.name, name="web")
    assert (got["target_kind"], got["pods"], memory_of(got)) == ("Deployment", 1, target_for(QUIET))
    assert api.refusal("Ingest")[0] == "FailedPrecondition"
    shown = explain_through_server(scene, "web")
    assert ("587m" in shown.stdout, shown.stderr) == (True, "")

    with api.watch(scene.plane.new_path("watch")) as watch:
        assert watch.events() == [("UPDATED", "web"), ("SYNCED", None)]
        scene.workload("cart")
        watch.expect("UPDATED", "cart")
        scene.play(hour_of(web.pods, GI))
        watch.wait_for("the new target", lambda: str(target_for(GI)) in watch.log())
        scene.api.delete(web.vpa)
        watch.expect("DELETED", "web")
    assert api.names() == ["cart"]
    assert scene.snug.metric("snug_grpc_calls_total", method="GetRecommendation", code="OK") == 1
    assert scene.snug.terminate() == 0


def test_ingest_reaches_the_status_once_enabled(scene):
    web = scene.quiet_web(LISTEN, "--grpc-ingest")
    api = Grpcurl(address_of(scene.snug))
    item = {"pod": objects.name_of(web.pods[0]), "container": "app", "time": timestamp(NOW)}
    sample = item | {"usage": {"memory_bytes": GI}}
    reply = api.call("Ingest", namespace=scene.name, samples=[sample, sample | {"pod": "absent"}])
    assert (reply["accepted"], reply["rejected"]) == (1, 1)
    scene.expect_memory(target_for(GI))
    api.call("Ingest", namespace=scene.name, oom_kills=[item | {"memory_bytes": 5 * GI}])
    scene.expect_memory(target_for(6 * GI))
    assert api.refusal("Ingest", workloads=[{"name": "new"}])[0] == "FailedPrecondition"


def test_a_standby_is_unavailable(scene):
    spec = {"holderIdentity": "another", "leaseDurationSeconds": 3600}
    name = scene.name
    scene.api.create(objects.new("coordination.k8s.io/v1", "Lease", name, name, spec=spec))
    leases = [rbac.rule(["coordination.k8s.io"], "leases", "get create update")]
    rbac.grant(scene.api, scene.account.user, leases, name)
    lease = (f"--leader-elect-resource-name={name}", f"--leader-elect-resource-namespace={name}")
    snug = scene.launch(LISTEN, "--leader-elect", "--leader-elect-lease-duration=1h", *lease)
    api = Grpcurl(address_of(snug))
    assert api.health() == "NOT_SERVING"
    for method in ("ListRecommendations", "WatchRecommendations"):
        assert api.refusal(method)[0] == "Unavailable"
    assert api.refusal("Explain", name="web")[0] == "Unavailable"


def test_a_token_sees_only_the_namespaces_where_it_may_read_vpas(scene):
    plane = scene.plane
    other = Namespace(scene.api, f"{scene.name}-other")
    scene.workload("mine")
    other.workload("theirs")
    reader, nobody, auditor = plane.account([]), plane.account([]), plane.account(READ_VPAS)
    rbac.grant(scene.api, reader.user, READ_VPAS, scene.name)
    rbac.grant(scene.api, scene.account.user, REVIEWS)
    # Under a name of its own, it leaves the VPAs of other tests alone.
    for space, name in ((scene, "mine"), (other, "theirs")):
        scene.api.patch(space.vpa(name), {"spec": {"recommenders": [{"name": scene.name}]}})
    own = (f"--recommender-name={scene.name}", "--grpc-token-auth", "--grpc-ingest")
    scene.start(LISTEN, *own, *tls_flags(plane), scoped=False)

    mine = {"namespace": scene.name, "name": "mine"}
    requests = {
        "GetRecommendation": mine,
        "Explain": mine,
        "Preview": mine,
        "ListRecommendations": {},
        "WatchRecommendations": {},
        "Ingest": {"namespace": scene.name},
    }
    for token, code in [
        (None, "Unauthenticated"),
        ("not-a-token", "Unauthenticated"),
        (nobody.token, "PermissionDenied"),
    ]:
        api = with_token(scene, token).adding(*PROTO)
        assert {api.refusal(method, **request)[0] for method, request in requests.items()} == {code}

    eventually(with_token(scene, auditor.token).names, ["mine", "theirs"])
    api = with_token(scene, reader.token)
    assert api.names() == ["mine"]
    assert api.call("Explain", **mine)["name"] == "mine"
    assert api.refusal("Explain", namespace=other.name, name="theirs")[0] == "PermissionDenied"
    assert api.refusal("Ingest", namespace=scene.name)[0] == "PermissionDenied"
    token_file = plane.new_path("token")
    token_file.write_text(f"{reader.token}\n")
    trust = f"--server-ca-file={plane.authority.certificate}"
    explain_through_server(scene, "mine", trust, code=1)
    explain_through_server(scene, "mine", trust, f"--server-token-file={token_file}")

    with (
        api.watch(plane.new_path("watch")) as everywhere,
        api.watch(plane.new_path("watch"), filter={"namespace": scene.name}) as here,
    ):
        scene.api.delete(other.vpa("theirs"))
        scene.api.delete(scene.vpa("mine"))
        everywhere.expect("DELETED", "mine")
        assert "theirs" not in everywhere.log()
        for binding in scene.api.items("rbac.authorization.k8s.io/v1", "RoleBinding", scene.name):
            scene.api.delete(binding)
        here.wait()
        assert "Code: PermissionDenied" in here.log()
    assert reader.token not in scene.snug.log()


def test_a_recommender_that_may_not_check_tokens_says_so(scene):
    token = scene.plane.account().token
    scene.connect({"token": token})
    scene.start(LISTEN, "--grpc-token-auth", *tls_flags(scene.plane))
    code, message = with_token(scene, token).adding(*PROTO).refusal("ListRecommendations")
    assert code == "FailedPrecondition"
    assert "create on tokenreviews" in message
