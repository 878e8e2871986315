"""A real etcd and kube-apiserver on loopback, with the VPA CRDs."""

import itertools
import json
import secrets
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from testbed import ROOT, audit, objects, rbac
from testbed.api import Api, Json, collection_path, object_path
from testbed.certificates import Authority
from testbed.process import LOOPBACK, Port, Process, without_proxies
from testbed.units import DAY
from testbed.waiting import wait_for

VPA_CRDS = ROOT / "third_party/vpa/vpa-1.7.1.yaml"


@dataclass(frozen=True)
class Account:
    user: str  # as RBAC and the audit log know it
    token: str


class ControlPlane:
    """Runs inside a `with` block, and leaves nothing behind."""

    def __init__(self, *, audited: bool = False, vpa_crds: bool = True, gateway: str = "") -> None:
        """If `audited`, `self.audit` lists every request but the administrator's.

        `gateway` is the address at which a real node sees our loopback. With one, pods get their
        ServiceAccount's token, and the caller must run a controller manager.
        """
        self._gateway = gateway
        self._audited = audited
        self._vpa_crds = vpa_crds
        self._serial = itertools.count(1)
        self._starts: list[tuple[float, float]] = []
        # Unwound on exit, last first. Whatever serves this cluster may add to it.
        self.cleanup = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self.cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def new_path(self, name: str) -> Path:
        """An unused path that is removed with the cluster."""
        return self.directory / f"{next(self._serial)}-{name}"

    def new_port(self) -> Port:
        port = Port()
        self.cleanup.callback(port.release)
        return port

    def spawn(self, *argv: str | Path) -> Process:
        """Starts a program that is killed with the cluster."""
        process = Process(argv, self.new_path(f"{Path(argv[0]).name}.log"))
        self.cleanup.callback(process.kill)
        return process

    def kubectl(self, *args: str | Path) -> str:
        """Runs kubectl as the administrator and returns its output."""
        own = [f"--kubeconfig={self.admin_kubeconfig}", f"--cache-dir={self.directory}/kubectl"]
        result = subprocess.run(
            ["kubectl", *own, *args], capture_output=True, text=True, env=without_proxies()
        )
        if result.returncode != 0:
            raise RuntimeError(f"kubectl {' '.join(map(str, args))}: {result.stderr}")
        return result.stdout

    def account(self, rules: list[Json] | None = None) -> Account:
        """A new ServiceAccount with `rules` cluster-wide; by default, upstream's permissions."""
        name = f"account-{next(self._serial)}"
        created = self.api.create(objects.new("v1", "ServiceAccount", "kube-system", name))
        user = f"system:serviceaccount:kube-system:{name}"
        if rules is None:
            rbac.grant(self.api, user, rbac.RECOMMENDER_RULES)
            rbac.grant(self.api, user, rbac.LEASE_RULES, "kube-system")
        elif rules:
            rbac.grant(self.api, user, rules)
        return self.sign_in(created)

    def sign_in(self, service_account: Json) -> Account:
        """Has the API server issue a token, as a kubelet would."""
        request = {"spec": {"expirationSeconds": 30 * DAY}}
        reply = self.api.call("POST", f"{object_path(service_account)}/token", request)
        user = "system:serviceaccount:{namespace}:{name}".format(**service_account["metadata"])
        return Account(user, reply["status"]["token"])

    def kubeconfig(self, user: Json, cluster: Json | None = None) -> Path:
        """Writes a kubeconfig with this `user` entry; `cluster` overrides that entry's fields."""
        direct = {"server": self.url, "certificate-authority": str(self.authority.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "testbed", "cluster": direct | (cluster or {})}],
            "users": [{"name": "testbed", "user": user}],
            "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": "testbed"}}],
            "current-context": "testbed",
        }
        path = self.new_path("kubeconfig")
        path.write_text(json.dumps(config, indent=2))
        return path

    def define(self, group: str, kind: str, *, scalable: bool = False) -> None:
        """Adds a custom kind, in version v1."""
        self.api.create(objects.custom_resource_definition(group, kind, scalable=scalable))
        self.wait_until_served(collection_path(f"{group}/v1", kind))

    def wait_for_vpa_crds(self) -> None:
        for kind in (objects.VPA, objects.CHECKPOINT):
            self.wait_until_served(collection_path(objects.VPA_API, kind))

    def wait_until_served(self, path: str) -> None:
        wait_for(f"the API server to serve {path}", lambda: self.api.answers(path))

    def start_api_server(self) -> None:
        """Starts it again, on the same port and data, after `self.api_server.kill()`."""
        began = time.time()
        self.api_server = self.spawn("kube-apiserver", *self._api_server_flags)

        def ready() -> bool:
            self.etcd.require_running()
            return self.api.answers("/readyz")

        self.api_server.wait_for("the API server", ready, seconds=180)
        self._starts.append((began, time.time()))

    def was_starting(self, at: float) -> bool:
        """A server that is not ready yet may refuse anyone, since it has not read the roles."""
        return any(began <= at <= ready for began, ready in self._starts)

    def _start(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="snug-testbed-")
        self.directory = Path(self.cleanup.enter_context(scratch))
        self.authority = Authority(self.directory / "authority")
        self.serving_pair = self.authority.server(self._gateway)
        self.port = self.new_port()
        self.url = f"https://{self.port.address}"

        token = secrets.token_hex()
        tokens = self.directory / "tokens.csv"
        tokens.write_text(f"{token},admin,admin,system:masters\n")
        self.admin_kubeconfig = self.kubeconfig({"token": token})
        self.api = Api(self.port.number, self.authority.certificate, token)

        self._api_server_flags = [
            f"--etcd-servers={self._start_etcd()}",
            f"--bind-address={LOOPBACK}",
            f"--secure-port={self.port.number}",
            # The reconciler would refuse to publish a loopback address.
            f"--advertise-address={LOOPBACK}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--tls-cert-file={self.serving_pair.certificate}",
            f"--tls-private-key-file={self.serving_pair.key}",
            f"--client-ca-file={self.authority.certificate}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            f"--service-account-issuer={self.url}",
            f"--service-account-key-file={self.serving_pair.certificate}",
            f"--service-account-signing-key-file={self.serving_pair.key}",
        ]
        if not self._gateway:
            # No controller creates the default accounts that this plugin demands of pods.
            self._api_server_flags.append("--disable-admission-plugins=ServiceAccount")
        if self._audited:
            self.audit = audit.AuditLog(self.directory / "audit.log")
            policy = self.directory / "audit-policy.json"
            policy.write_text(json.dumps(audit.POLICY))
            self._api_server_flags += [
                f"--audit-policy-file={policy}",
                f"--audit-log-path={self.audit.path}",
                "--audit-log-maxsize=100000",  # MB: never rotate
            ]
        self.start_api_server()
        if self._vpa_crds:
            self.kubectl("apply", "--server-side", "--validate=false", "--filename", VPA_CRDS)
            self.wait_for_vpa_crds()

    def _start_etcd(self) -> str:
        clients = f"http://{self.new_port().address}"
        peers = f"http://{self.new_port().address}"
        self.etcd = self.spawn(
            "etcd",
            f"--data-dir={self.directory}/etcd",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
            f"--quota-backend-bytes={8 << 30}",
            "--unsafe-no-fsync",
            # A single member need not wait a second to elect itself.
            "--heartbeat-interval=20",
            "--election-timeout=100",
        )
        return clients
