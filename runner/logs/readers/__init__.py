"""One module per log format. The module's name is its `--format` value."""

from collections.abc import Iterator
from functools import cache
from typing import Protocol, cast

import polars as pl

from recommenders.plugins import list_plugins, load_plugin
from runner.logs.files import File
from runner.logs.import_context import ImportContext, Options

# This reader accepts any table, so it is tried last.
GENERAL = "table"


class Reader(Protocol):
    def recognises(self, file: File, options: Options) -> bool: ...

    def read(self, files: list[File], context: ImportContext) -> Iterator[pl.DataFrame]:
        """Yield blocks in the layout that `runner.logs.build.build_dataset` accepts."""


@cache
def load_readers() -> dict[str, Reader]:
    names = sorted(list_plugins(__name__), key=GENERAL.__eq__)
    return {name: cast(Reader, load_plugin(__name__, name)) for name in names}
