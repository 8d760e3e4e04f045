"""The kinds of agent. Each declares here what the rest of the runner needs to know of it."""

import re
import shutil
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self, cast

import msgspec
from msgspec import Struct
from yarl import URL

from recommenders import config, orp
from recommenders.agent import Agent as RecommenderAgent
from recommenders.sources import PICKLE_SUFFIX, load_class
from runner.errors import InputError
from runner.pickling import hash_source, pickle_class
from runner.scratch import ScratchDirectory

HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
HEADER_VALUE = re.compile(r"[ -~]*")
RESERVED_HEADERS = re.compile(
    f"host|content-type|content-length|transfer-encoding|connection|expect|upgrade|{orp.RUN_HEADER}", re.I
)


class BaseAgent(Struct, frozen=True, tag_field="kind"):
    is_hosted: ClassVar[bool] = True
    """Whether the runner starts the agent, and so can limit and measure it."""
    is_recommender: ClassVar[bool] = True
    """Whether it is a `Recommender`, which `create_recommender` can load into this process."""

    def resolve(self) -> Self:
        """Return the agent with its defaults filled in. Raise `InputError` if it cannot be run."""
        raise NotImplementedError

    def get_name(self) -> str:
        """Return what a result calls the agent. It contains no secret."""
        raise NotImplementedError

    def get_config(self) -> dict[str, Any] | None:
        return None

    def get_argv(self, python: str, port: int) -> list[str]:
        """Return the command that starts a hosted agent on `port`."""
        raise NotImplementedError

    def get_directory(self) -> Path | None:
        """Return the directory that the command runs in, if it needs one."""
        return None

    def stage_files(self, scratch: Path, target: Path) -> tuple[Path | None, "Agent"]:
        """Return the directory that a VM needs a copy of at `target`, and the agent as it is there.

        `scratch` is an empty directory that outlives the VM.
        """
        return self.get_directory(), cast(Agent, self)

    def get_source_digest(self) -> str | None:
        return None

    def create_recommender(self) -> RecommenderAgent:
        """Return the agent as an object in this process."""
        raise InputError(f"{self.get_name()} is reached only over HTTP: give a built-in or a Python class.")

    def replace_parameters(self, parameters: dict[str, Any]) -> Self:
        return msgspec.structs.replace(self, parameters=parameters)

    def make_portable(self) -> "Agent":
        """Return an equivalent agent that another process can load."""
        return cast(Agent, self)


class Url(BaseAgent, frozen=True, tag="url"):
    """An agent on its own server."""

    is_hosted = is_recommender = False

    url: str
    by_type: dict[str, str] = {}
    """For an agent that needs one: a URL on the same server for each ORP message type."""
    headers: dict[str, str] = {}
    allowed: list[str] | None = None
    """When a list, only public addresses and these networks (CIDR) are connected to."""

    def resolve(self) -> Self:
        for name, value in self.headers.items():
            if not (HEADER_NAME.fullmatch(name) and HEADER_VALUE.fullmatch(value)):
                raise InputError(
                    f"The header {name!r} cannot be sent: use printable ASCII, and a one-word name."
                )
            if RESERVED_HEADERS.fullmatch(name):
                raise InputError(f"The header {name} is set by newsarena: choose another name.")
        self.get_urls()
        return self

    def get_name(self) -> str:
        return str(URL(self.url).with_user(None).with_query(None))

    def get_urls(self) -> list[URL]:
        """Return the URL for each of `orp.TYPES`."""
        if unknown := self.by_type.keys() - set(orp.TYPES):
            raise InputError(f"ORP has no message type {min(unknown)!r}: use one of {', '.join(orp.TYPES)}.")
        try:
            base = URL(self.url)
            urls = [base.join(URL(self.by_type.get(type_, ""))) for type_ in orp.TYPES]
            origins = {(url.scheme, url.raw_host, url.port) for url in (base, *urls)}
        except ValueError as error:
            raise InputError(
                f"The agent's URL is malformed ({error}): write it as http://host:port/."
            ) from None
        if base.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:%-]+", base.raw_host or ""):
            raise InputError(
                "The agent's URL needs http:// or https:// and a host, as in http://localhost:8001/."
            )
        if len(origins) > 1:
            raise InputError("The URLs for the message types must share the agent's scheme, host and port.")
        return urls


class IsolatedUrl(Url, frozen=True, kw_only=True, tag="isolated_url"):
    """A hosted agent's address in another network namespace, which only `create_socket` can reach."""

    create_socket: Callable[[], socket.socket]


class BuiltIn(BaseAgent, frozen=True, tag="built_in"):
    """A built-in recommender: `algorithm`, and its parameters beside it."""

    config: dict[str, Any]

    def resolve(self) -> Self:
        return type(self)(config.resolve(self.config))

    def get_name(self) -> str:
        return str(self.config["algorithm"])

    def get_config(self) -> dict[str, Any]:
        return self.config

    def get_argv(self, python: str, port: int) -> list[str]:
        return _make_server_argv(python, port, self.config)

    def create_recommender(self) -> RecommenderAgent:
        return RecommenderAgent(self.config)

    def replace_parameters(self, parameters: dict[str, Any]) -> Self:
        return type(self)(self.config | parameters)


class Code(BaseAgent, frozen=True, tag="code"):
    """A user's `Recommender` in a file. `parameters` has every default filled in."""

    path: str
    class_name: str
    parameters: dict[str, Any]
    digest: str
    directory: str | None = None
    """The directory with its `agent.toml`, if it has one."""

    def resolve(self) -> Self:
        return self

    def get_name(self) -> str:
        return self.class_name

    def get_config(self) -> dict[str, Any]:
        source = "" if self.path.endswith(PICKLE_SUFFIX) else f"{self.path}:"
        return {"algorithm": source + self.class_name, **self.parameters}

    def get_argv(self, python: str, port: int) -> list[str]:
        return _make_server_argv(
            python, port, self.parameters, "--source", self.path, "--class-name", self.class_name
        )

    def get_directory(self) -> Path | None:
        return Path(self.directory) if self.directory else None

    def stage_files(self, scratch: Path, target: Path) -> tuple[Path, Self]:
        path, directory = Path(self.path), self.get_directory()
        if directory and path.is_relative_to(directory):
            return directory, msgspec.structs.replace(self, path=str(target / path.relative_to(directory)))
        # The directory of a single file may be a home directory, so only what it can import is copied.
        packages = [marker.parent for marker in path.parent.glob("*/__init__.py")]
        modules = [path, *path.parent.glob("*.py"), *(m for p in packages for m in p.rglob("*.py"))]
        for module in filter(Path.is_file, modules):
            copy = scratch / module.relative_to(path.parent)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(module, copy)
        return scratch, msgspec.structs.replace(self, path=str(target / path.name))

    def get_source_digest(self) -> str:
        return self.digest

    def create_recommender(self) -> RecommenderAgent:
        return RecommenderAgent(self.parameters, load_class(Path(self.path), self.class_name))


class PythonClass(BaseAgent, frozen=True, tag="class"):
    """A user's `Recommender` as an object, such as one that a notebook defines."""

    recommender: Any
    parameters: dict[str, Any]
    scratch: Any = msgspec.field(default_factory=ScratchDirectory)
    """It holds the pickled class, and is shared with the agents that `replace_parameters` returns."""

    def resolve(self) -> Self:
        return self

    def get_name(self) -> str:
        return str(self.recommender.__name__)

    def get_config(self) -> dict[str, Any]:
        return {"algorithm": self.get_name(), **self.parameters}

    def get_argv(self, python: str, port: int) -> list[str]:
        return self.make_portable().get_argv(python, port)

    def stage_files(self, scratch: Path, target: Path) -> tuple[Path, Code]:
        return self.make_portable().stage_files(scratch, target)

    def get_source_digest(self) -> str:
        return hash_source(self.recommender)

    def create_recommender(self) -> RecommenderAgent:
        return RecommenderAgent(self.parameters, self.recommender)

    def make_portable(self) -> Code:
        if not (path := self.scratch.path / f"class{PICKLE_SUFFIX}").exists():
            path.write_bytes(pickle_class(self.recommender))
        return Code(str(path), self.get_name(), self.parameters, self.get_source_digest())


class Command(BaseAgent, frozen=True, tag="command"):
    """A program that serves ORP on the port that replaces `{port}` in `line`."""

    is_recommender = False

    line: str
    directory: str = "."

    def resolve(self) -> Self:
        if "{port}" not in self.line:
            raise InputError("The command has no {port}: write that where the agent takes its port number.")
        return self

    def get_name(self) -> str:
        return self.line

    def get_argv(self, python: str, port: int) -> list[str]:
        return ["/bin/sh", "-c", self.line.replace("{port}", str(port))]

    def get_directory(self) -> Path:
        return Path(self.directory).resolve()


Agent = Url | BuiltIn | Code | PythonClass | Command


def _make_server_argv(python: str, port: int, values: dict[str, Any], *options: str) -> list[str]:
    return [
        python,
        "-P",
        "-m",
        "recommenders",
        msgspec.json.encode(values).decode(),
        *options,
        "--port",
        str(port),
    ]
