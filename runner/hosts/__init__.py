"""Hosts run an agent: on a remote server, as a local process, or in a VM."""

from functools import cache
from typing import cast

from recommenders.plugins import load_named_subclasses
from runner.agents import Agent, Url
from runner.errors import InputError
from runner.hardware import Hardware, Limits, Usage
from runner.hosts.backend import Backend
from runner.hosts.base import Host
from runner.hosts.profiles import PROFILES, parse_hardware
from runner.hosts.remote import RemoteHost

__all__ = [
    "PROFILES",
    "Hardware",
    "Host",
    "Limits",
    "Usage",
    "can_provide",
    "create_host",
    "load_backends",
    "parse_hardware",
]


@cache
def load_backends() -> dict[str, type[Backend]]:
    return load_named_subclasses(__name__, Backend)  # type: ignore[type-abstract]


def can_provide(hardware: Hardware) -> bool:
    """Return whether this machine can enforce every limit of `hardware`."""
    backend = load_backends().get(hardware.backend)
    return backend is not None and backend.can_provide(hardware)


def create_host(agent: Agent, hardware: Hardware | None = None) -> Host[Url]:
    """Return the host for `agent`. `hardware` is ignored for a remote agent, which cannot be limited."""
    agent = agent.resolve()
    if not agent.is_hosted:
        return RemoteHost(cast(Url, agent))
    hardware = hardware or Hardware()
    if hardware.backend not in load_backends():
        raise InputError(f"There is no backend {hardware.backend!r}: use {' or '.join(load_backends())}.")
    return load_backends()[hardware.backend](agent, hardware)
