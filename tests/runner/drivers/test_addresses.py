from ipaddress import IPv4Address, IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.drivers.http.addresses import is_allowed, is_public

PRIVATE = """
    127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 224.0.0.1 255.255.255.255
    192.0.0.192 168.63.129.16 :: ::1 fe80::1%lo fc00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 ::8.8.8.8
    64:ff9b::a9fe:a9fe 64:ff9b:1::808:808 2002:7f00:1:: 2001::1 2001:db8::1
"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_these_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"])
def test_these_are_public(address):
    assert is_allowed(address, [])


def test_an_admin_can_allow_a_network_and_no_more():
    assert is_allowed("::ffff:10.1.2.3", ["10.1.0.0/16"])
    assert not is_allowed("10.2.0.1", ["10.1.0.0/16", "fc00::/7"])


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_changes_nothing(address: IPv4Address):
    wrapped = f"::ffff:{address}", f"64:ff9b::{address}", str(IPv6Address(0x2002 << 112 | int(address) << 80))
    assert {is_public(address) for address in wrapped} == {is_public(str(address))}
