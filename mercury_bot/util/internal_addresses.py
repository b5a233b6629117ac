"""Keeps requests to addresses that others have chosen away from the internal network."""

import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from aiohttp import AddrInfoType

Networks = Sequence[IPv4Network | IPv6Network]

# These IPv6 ranges, IPv4-mapped and NAT64, carry an IPv4 address in their last 32 bits.
_IPV4_IN_IPV6 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))
_PUBLIC_IPV6 = ip_network("2000::/3")
# Some or all versions of Python call these ranges global, but they are internal: protocol assignments,
# Azure's host, 6to4 and Teredo.
_ALSO_INTERNAL = tuple(map(ip_network, ("192.0.0.0/24", "168.63.129.16/32", "2002::/16", "2001::/32")))


def may_connect(address: str, allowed: Networks) -> bool:
    ip = ip_address(address)
    if any(ip in network for network in _IPV4_IN_IPV6):
        ip = IPv4Address(ip.packed[-4:])
    if any(ip in network for network in allowed):
        return True
    if isinstance(ip, IPv6Address) and ip not in _PUBLIC_IPV6:
        return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _ALSO_INTERNAL)


class GuardedSockets:
    """A socket factory that refuses internal addresses. It checks the address that is about to be used, so
    neither a DNS answer nor an unusual spelling can bypass it."""

    def __init__(self, allowed: Networks) -> None:
        self.has_refused = False
        self._allowed = allowed

    def __call__(self, info: AddrInfoType) -> socket.socket:
        family, kind, protocol, _, address = info
        try:
            permitted = may_connect(address[0], self._allowed)
        except ValueError:  # It is a spelling such as 0x7f.1, which the system would resolve itself.
            permitted = False
        if not permitted:
            self.has_refused = True
            raise PermissionError("an internal address")
        return socket.socket(family, kind, protocol)
