"""A container image of one layer, as an archive that OCI tools and `docker load` both read."""

from release.archive import File, Link, Tree, compress, sha256, tar, to_json
from release.bundle import ENVIRONMENT, Bundle

CA_ROOTS = ENVIRONMENT / "ssl/cacert.pem"

_MEDIA_TYPE = "application/vnd.oci.image"


def root(bundle: Bundle) -> Tree:
    system: Tree = {
        "recommender": Link("bin/snug"),  # upstream's entrypoint
        "lib64": Link("lib"),  # where the loader is, and where it looks
        "etc/passwd": File(b"nobody:x:65534:65534:nobody:/nonexistent:/sbin/nologin\n"),
        "etc/group": File(b"nobody:x:65534:\n"),
        "etc/nsswitch.conf": File(b"passwd: files\ngroup: files\nhosts: files dns\n"),
        "etc/ssl/certs/ca-certificates.crt": File(CA_ROOTS.read_bytes()),
    }
    return bundle.files | bundle.glibc | system


def archive(files: Tree, version: str) -> bytes:
    tree: Tree = {"oci-layout": File(to_json({"imageLayoutVersion": "1.0.0"}))}

    def add_blob(kind: str, content: bytes) -> dict[str, object]:
        tree[_blob_path(content)] = File(content)
        digest = f"sha256:{sha256(content)}"
        return {"mediaType": f"{_MEDIA_TYPE}.{kind}", "digest": digest, "size": len(content)}

    contents = tar(files)
    layer = compress(contents)
    config = _config(version, sha256(contents))
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{_MEDIA_TYPE}.manifest.v1+json",
        "config": add_blob("config.v1+json", config),
        "layers": [add_blob("layer.v1.tar+gzip", layer)],
    }
    entry = add_blob("manifest.v1+json", to_json(manifest))
    entry["annotations"] = {"org.opencontainers.image.ref.name": version}
    tree["index.json"] = File(to_json({"schemaVersion": 2, "manifests": [entry]}))
    for_docker = {
        "Config": _blob_path(config),
        "RepoTags": [f"snug:{version}"],
        "Layers": [_blob_path(layer)],
    }
    tree["manifest.json"] = File(to_json([for_docker]))
    return tar(tree)


def _blob_path(content: bytes) -> str:
    return f"blobs/sha256/{sha256(content)}"


def _config(version: str, layer_digest: str) -> bytes:
    labels = {"title": "snug", "version": version, "licenses": "Apache-2.0"}
    return to_json(
        {
            "architecture": "amd64",
            "os": "linux",
            "config": {
                "User": "65534:65534",
                "Entrypoint": ["/recommender"],
                "Env": ["PATH=/bin"],
                "ExposedPorts": {"8942/tcp": {}},
                "Labels": {f"org.opencontainers.image.{k}": v for k, v in labels.items()},
            },
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{layer_digest}"]},
        }
    )
