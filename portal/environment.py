"""Parsers for environment variables. An invalid value raises an `InputError` that names the variable."""

import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import environ

from recommenders.errors import InputError

T = TypeVar("T")


def get_text(name: str) -> str:
    """Return the variable `name`, or the content of the file that `{name}_FILE` names."""
    return str(environ.FileAwareMapping().get(name, "")).strip()


def parse_variable(name: str, parse: Callable[[str], T], default: T, example: str) -> T:
    try:
        return parse(value) if (value := get_text(name)) else default
    except (ValueError, LookupError):
        # The message omits the value, which may contain a password.
        raise InputError(f"{name} is invalid: set it to {example}.") from None


def load_secret_key(path: Path) -> str:
    """Return the key in `path`, creating the file atomically so that concurrent processes agree."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(50), file=draft, flush=True)
            os.link(draft.name, path)
    return path.read_text().strip()


def parse_database_url(url: str) -> dict[str, Any]:
    if urlsplit(url).scheme not in ("postgres", "postgresql", "sqlite"):
        raise ValueError
    return dict(environ.Env.db_url_config(url))


def parse_redis_url(url: str) -> str:
    if urlsplit(url).scheme not in ("redis", "rediss", "redis+socket"):
        raise ValueError
    return url


def parse_origin(url: str) -> str:
    parsed = urlsplit(url.lower())
    if parsed.scheme not in ("http", "https") or not parsed.hostname or parsed.path.strip("/"):
        raise ValueError
    return f"{parsed.scheme}://{parsed.netloc}"


def parse_positive_int(number: str) -> int:
    if int(number) < 1:
        raise ValueError
    return int(number)


def parse_networks(listed: str) -> list[str]:
    return [str(ip_network(network)) for network in listed.replace(",", " ").split()]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
