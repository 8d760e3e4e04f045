"""The host of an agent on a remote server, which cannot be limited or measured."""

from runner.agents import Url
from runner.hosts.base import Host


class RemoteHost(Host[Url]):
    can_restart = False

    def __init__(self, url: Url) -> None:
        super().__init__()
        self.url = url

    def start(self) -> Url:
        return self.url

    def get_usage(self) -> None:
        return None

    def get_exit_reason(self) -> None:
        return None

    def get_output(self) -> str:
        return ""

    def limits(self) -> None:
        return None
