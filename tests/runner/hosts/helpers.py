import shlex
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from runner.agents import Command
from tests.servers import wait_until

KNOWN_AGENT_PATH = Path(__file__).with_name("known_agent.py")
KNOWN_COMMAND = Command(f"{shlex.join([sys.executable, str(KNOWN_AGENT_PATH)])} {{port}}")


def send_command(url, command):
    """Return the known agent's reply, or `None` if `command` terminated it."""
    with suppress(httpx.TransportError):
        return httpx.get(url.url + command, timeout=300, trust_env=False).json()


def wait_for_sample(host):
    """Return a sample that was taken entirely after this call began."""
    for _ in range(3):
        last = host.supervisor.status
        wait_until(lambda last=last: host.supervisor.status is not last)
    return host.get_usage()


def has_exited(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
