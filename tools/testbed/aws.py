"""AWS's credential services and its check of signatures, on loopback."""

import hashlib
import hmac
import json
import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import parse_qsl, quote

from testbed.http_server import Exchange, HttpServer

ROLE = "arn:aws:iam::111122223333:role/snug"
_AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)"
)
_ROLES_PATH = "/latest/meta-data/iam/security-credentials/"


class Keys(NamedTuple):
    id: str
    secret: str
    token: str
    expiry: float


def signature(
    secret: str, scope: str, method: str, target: str, headers: Mapping[str, str], body: bytes
) -> str:
    """Signature Version 4. `headers` are the signed ones, in lower case and in order."""
    path, _, query = target.partition("?")
    pairs = sorted((quote(k, safe=""), quote(v, safe="")) for k, v in parse_qsl(query, True))
    canonical = [
        method,
        quote(path),
        "&".join(map("=".join, pairs)),
        "".join(f"{name}:{' '.join(value.split())}\n" for name, value in headers.items()),
        ";".join(headers),
        hashlib.sha256(body).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in (
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}",
    ):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


class Aws(HttpServer):
    """STS at /, the Pod Identity agent at /v1/credentials, and IMDSv2 under /latest.

    Every secret that it makes has "hush" in it.
    """

    def __init__(self) -> None:
        self.identity = "hush-identity"  # the service account's token
        self.lifetime = 3600.0
        self.down = False
        self.issued: list[Keys] = []
        self.revoked: set[Keys] = set()
        super().__init__(self._answer)

    def issue(self, temporary: bool = True) -> Keys:
        serial = len(self.issued)
        token = f"hush/token+{serial}==" if temporary else ""
        keys = Keys(f"KEY{serial}", f"hush/secret+{serial}", token, time.time() + self.lifetime)
        self.issued.append(keys)
        return keys

    def accepts(self, exchange: Exchange, region: str, service: str) -> bool:
        match = _AUTHORIZATION.fullmatch(exchange.headers.get("Authorization", ""))
        if not match:
            return False
        key_id, scope, names, sent = match.groups()
        keys = next((keys for keys in self.issued if keys.id == key_id), None)
        if not keys or keys in self.revoked or keys.expiry < time.time():
            return False
        headers = {name: exchange.headers.get(name, "") for name in names.split(";")}
        return (
            {"host", "x-amz-date"} <= headers.keys()
            and headers.get("x-amz-security-token", "") == keys.token
            and scope == f"{headers['x-amz-date'][:8]}/{region}/{service}/aws4_request"
            and sent
            == signature(
                keys.secret, scope, exchange.command, exchange.path, headers, exchange.body
            )
        )

    def _answer(self, exchange: Exchange) -> None:
        route = (exchange.command, exchange.path)
        session = exchange.headers["X-aws-ec2-metadata-token"] == "hush-session"
        agent = exchange.headers["Authorization"] == self.identity
        if self.down:
            exchange.reply(503, b"")
        elif route == ("POST", "/"):
            self._assume_role(exchange)
        elif route == ("PUT", "/latest/api/token"):
            asked = "X-aws-ec2-metadata-token-ttl-seconds" in exchange.headers
            exchange.reply(200 if asked else 400, b"hush-session", "text/plain")
        elif session and route == ("GET", _ROLES_PATH):
            exchange.reply(200, b"node", "text/plain")
        elif (session and route == ("GET", f"{_ROLES_PATH}node")) or (
            agent and route == ("GET", "/v1/credentials")
        ):
            exchange.reply(200, json.dumps(self._grant("Token")).encode())
        else:
            exchange.reply(401, str(exchange.headers).encode(), "text/plain")

    def _grant(self, token_field: str) -> dict[str, str]:
        keys = self.issue()
        return {
            "AccessKeyId": keys.id,
            "SecretAccessKey": keys.secret,
            token_field: keys.token,
            "Expiration": datetime.fromtimestamp(keys.expiry, UTC).strftime("%FT%T.%fZ"),
        }

    def _assume_role(self, exchange: Exchange) -> None:
        form = dict(parse_qsl(exchange.body.decode()))
        wanted = {
            "Action": "AssumeRoleWithWebIdentity",
            "Version": "2011-06-15",
            "RoleArn": ROLE,
            "WebIdentityToken": self.identity,
        }
        if wanted.items() <= form.items() and "RoleSessionName" in form:
            fields = "".join(f"<{k}>{v}</{k}>" for k, v in self._grant("SessionToken").items())
            code, xml = 200, f"<Credentials>{fields}</Credentials>"
            for wrapper in ("Result", "Response"):
                tag = f"AssumeRoleWithWebIdentity{wrapper}"
                xml = f"<{tag}>\n{xml}\n</{tag}>"
        else:
            error = f"<Code>InvalidIdentityToken</Code><Message>{form}</Message>"
            code, xml = 400, f"<ErrorResponse><Error>{error}</Error></ErrorResponse>"
        exchange.reply(code, xml.encode(), "text/xml")
