"""As much of protobuf's wire format as the testbed writes, and Kubernetes' envelope."""

from functools import lru_cache

PROTOBUF = "application/vnd.kubernetes.protobuf"
MAGIC = b"k8s\0"


@lru_cache(maxsize=4096)
def varint(number: int) -> bytes:
    if number < 0x80:
        return bytes([number])
    return bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def message(field: int, *parts: bytes) -> bytes:
    """A length-delimited field; `field` is below 16."""
    content = b"".join(parts)
    return varint(field << 3 | 2) + varint(len(content)) + content


@lru_cache(maxsize=4096)
def string(field: int, text: str) -> bytes:
    return message(field, text.encode())


def envelope(api_version: str, kind: str, raw: bytes) -> bytes:
    """A bare message as the API sends it."""
    return MAGIC + message(1, string(1, api_version), string(2, kind)) + message(2, raw)
