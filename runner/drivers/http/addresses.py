"""Which addresses an agent may have, on a portal that others can reach. Pure rules: nothing is looked up."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

NAT64 = ip_network("64:ff9b::/96")
IPV6_UNICAST = ip_network("2000::/3")
# `is_global` passes these in some or all Python versions: IETF assignments, 6to4 relays, Azure's host agent.
NOT_PUBLIC = [ip_network(network) for network in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")]


def unwrap_address(address: str) -> IPv4Address | IPv6Address:
    """Return the IPv4 address that an IPv6 address embeds, if any, since packets are routed to that one."""
    ip = ip_address(address)
    if isinstance(ip, IPv4Address):
        return ip
    if ip in NAT64:
        return IPv4Address(ip.packed[-4:])
    return ip.ipv4_mapped or ip.sixtofour or ip


def is_public(address: str) -> bool:
    ip = unwrap_address(address)
    if isinstance(ip, IPv6Address):
        return ip.is_global and ip in IPV6_UNICAST
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in NOT_PUBLIC)


def is_allowed(address: str, networks: Iterable[str]) -> bool:
    ip = unwrap_address(address)
    return is_public(address) or any(ip in ip_network(network, strict=False) for network in networks)
