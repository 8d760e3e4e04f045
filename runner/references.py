"""Parses what a user gives as an agent: a URL, a name, a file, a directory, a dict or a class."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from recommenders import config
from recommenders.base import Recommender
from recommenders.parameters import convert
from recommenders.sources import load_class, validate_class
from runner.agents import Agent, BaseAgent, BuiltIn, Code, Command, PythonClass, Url
from runner.errors import InputError

MANIFEST = "agent.toml"
AgentReference = Agent | str | os.PathLike[str] | Mapping[str, Any] | type[Recommender]


def parse_agent(reference: AgentReference) -> Agent:
    if isinstance(reference, BaseAgent):
        return reference
    if isinstance(reference, Mapping):
        return _parse_config(reference, Path())
    if not isinstance(reference, str | os.PathLike):
        return _parse_config({"algorithm": reference}, Path())
    text = os.fspath(reference)
    if "://" in text:
        return Url(text)
    if text in config.NAMES or _split_source(text):
        return _parse_config({"algorithm": text}, Path())
    if not os.path.isdir(text):  # noqa: PTH112
        return _parse_config(config.read_file(text), Path(text).parent)
    directory = Path(text).resolve()
    if not (directory / MANIFEST).is_file():
        raise InputError(f'{text} has no {MANIFEST}: add one with algorithm = "mine.py" or a command.')
    mapping = config.read_file(directory / MANIFEST)
    if mapping.keys() == {"command"}:
        return Command(str(mapping["command"]), str(directory))
    return _parse_config(mapping, directory, is_package=True)


def name_agents(references: Iterable[AgentReference]) -> dict[str, Agent]:
    """A text is its own name, except that a URL loses its secrets. A repeated name gets a number."""
    agents: dict[str, Agent] = {}
    for number, reference in enumerate(references, 1):
        agent = parse_agent(reference).resolve()
        name = (
            os.fspath(reference)
            if isinstance(reference, str | os.PathLike) and agent.is_hosted
            else agent.get_name()
        )
        agents[f"{name} ({number})" if name in agents else name] = agent
    return agents


def _split_source(text: str) -> tuple[str, str] | None:
    """Return the path and the class name of `mine.py` or `mine.py:Name`."""
    path, _, class_name = text.rpartition(":") if ".py:" in text else (text, "", "")
    return (path, class_name) if path.endswith(".py") else None


def _parse_config(mapping: Mapping[str, Any], directory: Path, *, is_package: bool = False) -> Agent:
    """A path in `algorithm` is relative to `directory`."""
    parameters = {key: value for key, value in mapping.items() if key != "algorithm"}
    algorithm = mapping.get("algorithm")
    if isinstance(algorithm, type | Recommender):
        recommender = validate_class(algorithm)
        return PythonClass(recommender, _resolve_parameters(recommender, parameters))
    if not (source := isinstance(algorithm, str | os.PathLike) and _split_source(os.fspath(algorithm))):
        return BuiltIn(config.resolve(mapping))
    path = (directory / source[0]).resolve()
    if not path.is_file():
        raise InputError(f"There is no file {directory / source[0]}: give the path of a Python file.")
    digest = _hash_directory(directory) if is_package else hashlib.sha256(path.read_bytes()).hexdigest()
    recommender = load_class(path, source[1])
    name, parameters = source[1] or recommender.__name__, _resolve_parameters(recommender, parameters)
    return Code(str(path), name, parameters, digest, str(directory) if is_package else None)


def _resolve_parameters(recommender: type[Recommender], parameters: Mapping[str, Any]) -> dict[str, Any]:
    return msgspec.structs.asdict(convert(parameters, recommender.Config))


def _hash_directory(directory: Path) -> str:
    """Hidden files and bytecode are left out."""
    digest = hashlib.sha256()
    for path in sorted(directory.rglob("*")):
        parts = path.relative_to(directory).parts
        if path.is_file() and not any(part.startswith(".") or part == "__pycache__" for part in parts):
            with path.open("rb") as file:
                digest.update(
                    os.fsencode("/".join(parts)) + b"\0" + hashlib.file_digest(file, "sha256").digest()
                )
    return digest.hexdigest()
