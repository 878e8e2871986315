"""The network between the guest and the control plane."""

import fcntl
import socket
import struct

# QEMU's defaults. It emulates this network itself, so no packet of the host has these addresses.
GUEST = "10.0.2.15"
GATEWAY = "10.0.2.2"  # our loopback, as the guest sees it

_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


def require_only_loopback() -> None:
    """Checks that we have a network namespace of our own, and brings up its loopback.

    The guest's forwarded ports have no authentication, and the guest can reach whatever we can.
    """
    # Where their modules are loaded, every namespace has these, down and without addresses.
    tunnels = {"erspan0", "gre0", "gretap0", "ip6_vti0", "ip6gre0", "ip6tnl0", "ip_vti0"}
    tunnels |= {"sit0", "tunl0"}
    if others := {name for _, name in socket.if_nameindex()} - tunnels - {"lo"}:
        raise RuntimeError(
            f"the node needs a network namespace with only loopback, and this one has "
            f"{', '.join(sorted(others))}; run it through tools/test node"
        )
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
