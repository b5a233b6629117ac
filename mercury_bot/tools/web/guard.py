"""Keeping `web_fetch` away from internal addresses."""

import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from aiohttp import AddrInfoType

Networks = Sequence[IPv4Network | IPv6Network]

# IPv6 ranges that carry an IPv4 address in their last 32 bits: mapped, and NAT64.
_CARRIERS = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))
_PUBLIC_IPV6 = ip_network("2000::/3")
# Called global by some versions of Python, or by all: protocol assignments, Azure's host, 6to4 and Teredo.
_ALSO_INTERNAL = tuple(map(ip_network, ("192.0.0.0/24", "168.63.129.16/32", "2002::/16", "2001::/32")))


def may_connect(address: str, allowed: Networks) -> bool:
    ip = ip_address(address)
    if any(ip in carrier for carrier in _CARRIERS):
        ip = IPv4Address(ip.packed[-4:])
    if any(ip in network for network in allowed):
        return True
    if isinstance(ip, IPv6Address) and ip not in _PUBLIC_IPV6:
        return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _ALSO_INTERNAL)


class GuardedSockets:
    """A socket factory. It sees the very address about to be used, so no DNS answer or spelling gets by."""

    def __init__(self, allowed: Networks) -> None:
        self.has_refused = False
        self._allowed = allowed

    def __call__(self, info: AddrInfoType) -> socket.socket:
        family, kind, protocol, _, address = info
        try:
            permitted = may_connect(address[0], self._allowed)
        except ValueError:  # a spelling such as 0x7f.1, which the system would resolve by itself
            permitted = False
        if not permitted:
            self.has_refused = True
            raise PermissionError("an internal address")
        return socket.socket(family, kind, protocol)
