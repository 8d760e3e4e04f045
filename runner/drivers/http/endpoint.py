"""Resolves an agent's URL, and builds the HTTP head of each message type."""

import asyncio
import errno
import os
import socket
import ssl
import uuid
from base64 import b64encode
from collections.abc import Callable

from yarl import URL

from recommenders import orp
from runner.agents import IsolatedUrl, Url
from runner.drivers.http.addresses import is_allowed
from runner.errors import AgentUnreachable


class Endpoint:
    """An agent's address for one run. The host is resolved once, so the checked address is the one used."""

    def __init__(self, agent: Url) -> None:
        urls = agent.resolve().get_urls()
        base = URL(agent.url)
        self.host, self.port, self.tls = str(base.raw_host), int(base.port or 0), base.scheme == "https"
        self.name = str(base.host_port_subcomponent)
        self.addresses = self._resolve_addresses(agent.allowed)
        self.create_socket = agent.create_socket if isinstance(agent, IsolatedUrl) else None

        headers = {"Host": self.name, "Content-Type": orp.CONTENT_TYPE, orp.RUN_HEADER: uuid.uuid4().hex}
        if base.user:
            login = f"{base.user}:{base.password or ''}"
            headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        lines = "".join(f"{name}: {value}\r\n" for name, value in (headers | agent.headers).items())
        self.heads = [f"POST {url.raw_path_qs} HTTP/1.1\r\n{lines}Content-Length: ".encode() for url in urls]
        """One for each of `orp.TYPES`. Each ends at `Content-Length: `, where an encoded message begins."""

    async def connect(
        self, create_protocol: Callable[[], asyncio.Protocol], address: str, tls: ssl.SSLContext | None
    ) -> None:
        loop = asyncio.get_running_loop()
        if not self.create_socket:
            name = self.host if tls else None
            await loop.create_connection(create_protocol, address, self.port, ssl=tls, server_hostname=name)
            return
        client = self.create_socket()
        try:
            client.setblocking(False)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await loop.sock_connect(client, (address, self.port))
        except BaseException as error:
            client.close()
            # The local ports belong to the agent's own network namespace, so a shortage is its failure.
            if isinstance(error, OSError) and error.errno == errno.EADDRNOTAVAIL:
                raise OSError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED)) from None
            raise
        await loop.create_connection(create_protocol, sock=client)

    def _resolve_addresses(self, allowed: list[str] | None) -> list[str]:
        try:
            entries = socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise AgentUnreachable(f"The host {self.host} is unknown: check the agent's URL.") from None
        addresses = [str(entry[4][0]) for entry in entries]
        if allowed is not None:
            addresses = [address for address in addresses if is_allowed(address, allowed)]
        if not addresses:
            raise AgentUnreachable(
                f"The address of {self.host} is not public: use a public one, or ask an admin to allow it."
            )
        return addresses
