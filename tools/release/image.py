"""A container image with one layer for each architecture, as an archive.

OCI tools and containerd read index.json, which leads to every architecture. `crane push FILE` and
Docker's older image store read manifest.json, whose format has room for only the first.
"""

from pathlib import Path

from release.architecture import Architecture
from release.archive import File, Link, Tree, compress, sha256, tar, to_json
from release.bundle import Bundle

_MEDIA_TYPE = "application/vnd.oci.image"


def ca_roots(architecture: Architecture) -> Path:
    return architecture.prefix / "ssl/cacert.pem"


def root(bundle: Bundle, architecture: Architecture) -> Tree:
    system: Tree = {
        "recommender": Link("bin/snug"),  # upstream's entrypoint
        "lib64": Link("lib"),  # where the loader is, and where it looks
        "etc/passwd": File(b"nobody:x:65534:65534:nobody:/nonexistent:/sbin/nologin\n"),
        "etc/group": File(b"nobody:x:65534:\n"),
        "etc/nsswitch.conf": File(b"passwd: files\ngroup: files\nhosts: files dns\n"),
        "etc/ssl/certs/ca-certificates.crt": File(ca_roots(architecture).read_bytes()),
    }
    return bundle.files | bundle.glibc | system


def archive(roots: dict[str, Tree], version: str) -> bytes:
    """`roots` has the files of each architecture, by its name."""
    tree: Tree = {"oci-layout": File(to_json({"imageLayoutVersion": "1.0.0"}))}

    def add_blob(kind: str, content: bytes) -> dict[str, object]:
        tree[_blob_path(content)] = File(content)
        digest = f"sha256:{sha256(content)}"
        return {"mediaType": f"{_MEDIA_TYPE}.{kind}", "digest": digest, "size": len(content)}

    def add_document(kind: str, **fields: object) -> dict[str, object]:
        header = {"schemaVersion": 2, "mediaType": f"{_MEDIA_TYPE}.{kind}"}
        return add_blob(kind, to_json(header | fields))

    manifests, for_docker = [], []
    for architecture, files in roots.items():
        platform = {"architecture": architecture, "os": "linux"}
        contents = tar(files)
        layer = compress(contents)
        config = _config(platform, version, sha256(contents))
        manifest = add_document(
            "manifest.v1+json",
            config=add_blob("config.v1+json", config),
            layers=[add_blob("layer.v1.tar+gzip", layer)],
        )
        manifests.append(manifest | {"platform": platform})
        for_docker.append(
            {
                "Config": _blob_path(config),
                "RepoTags": [f"snug:{version}"],
                "Layers": [_blob_path(layer)],
            }
        )
    # A single entry, so that no tool has to be told which one to take.
    entry = add_document("index.v1+json", manifests=manifests)
    entry["annotations"] = {
        "org.opencontainers.image.ref.name": version,
        # containerd stores this name as it is, but looks up a pod's snug:VERSION in full.
        "io.containerd.image.name": f"docker.io/library/snug:{version}",
    }
    tree["index.json"] = File(to_json({"schemaVersion": 2, "manifests": [entry]}))
    tree["manifest.json"] = File(to_json(for_docker[:1]))
    return tar(tree)


def _blob_path(content: bytes) -> str:
    return f"blobs/sha256/{sha256(content)}"


def _config(platform: dict[str, str], version: str, layer_digest: str) -> bytes:
    labels = {"title": "snug", "version": version, "licenses": "Apache-2.0"}
    return to_json(
        {
            **platform,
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
