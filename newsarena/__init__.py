"""Replay real news logs at recommender agents, and compare clicks, deadlines, CPU and memory.

The names here are loaded when first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from newsarena.api import (
        AgentUnreachable,
        BenchFault,
        Command,
        Dataset,
        InputError,
        Result,
        Url,
        check,
        compare,
        cut,
        generate,
        import_log,
        open_log,
        replay,
        tune,
    )
    from recommenders.base import Article, BaseConfig, Context, Read, Recommender, Request
    from recommenders.parameters import about

__all__ = [
    "AgentUnreachable",
    "Article",
    "BaseConfig",
    "BenchFault",
    "Command",
    "Context",
    "Dataset",
    "InputError",
    "Read",
    "Recommender",
    "Request",
    "Result",
    "Url",
    "about",
    "check",
    "compare",
    "cut",
    "generate",
    "import_log",
    "open_log",
    "replay",
    "tune",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    # A recommender imports these, and its memory is measured, so they must not load Polars.
    is_light = name in ("Article", "BaseConfig", "Context", "Read", "Recommender", "Request", "about")
    return getattr(import_module("recommenders.base" if is_light else "newsarena.api"), name)
