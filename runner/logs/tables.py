"""Reads selected columns of a delimited, JSON lines or Parquet table in blocks."""

import csv
import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
import polars as pl

from recommenders.errors import InputError
from runner.logs import text
from runner.logs.files import File
from runner.logs.import_context import ImportContext

SEPARATORS = ",\t;|"
MAX_HEADER = 1 << 16
PARQUET_ROWS = 1 << 19


@lru_cache(maxsize=1 << 14)
def normalize_name(name: str) -> str:
    """Return a column name without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


class Table:
    def __init__(self, file: File, names: list[str]) -> None:
        self.file = file
        self.names = names

    def has(self, *names: str) -> bool:
        return set(map(normalize_name, names)) <= set(map(normalize_name, self.names))

    def find(self, columns: Mapping[str, str]) -> dict[str, str]:
        """Map each role in `columns` to the table's matching column name, omitting missing columns."""
        names = {normalize_name(name): name for name in self.names}
        return {role: names[key] for role, name in columns.items() if (key := normalize_name(name)) in names}

    def iter_blocks(self, columns: Mapping[str, str], context: ImportContext) -> Iterator[pl.DataFrame]:
        """Yield blocks with a `line` number and one column for each role in `columns`."""
        raise NotImplementedError


def open_table(file: File, expected: Collection[str]) -> Table:
    """In delimited text, the header is the line with the most `expected` names, not always the first."""
    if file.read_prefix(4) == b"PAR1":
        return _ParquetTable(file)
    head = text.read_head(file)
    if 2 * sum(line.lstrip().startswith("{") for line in head) >= sum(map(bool, head)):
        return JsonLines(file, head)
    return _DelimitedTable(file, head, set(map(normalize_name, expected)))


class _ParquetTable(Table):
    def __init__(self, file: File) -> None:
        self.file = file
        self.rows = pl.scan_parquet(file.path.absolute(), glob=False)
        self.names = self._collect(self.rows.head(0)).columns

    def iter_blocks(self, columns: Mapping[str, str], context: ImportContext) -> Iterator[pl.DataFrame]:
        count = self._collect(self.rows.select(pl.len())).item()
        # A list cell may expand to hundreds of rows, so nested columns use smaller blocks.
        nested = any(self.rows.collect_schema()[name].is_nested() for name in columns.values())
        step = PARQUET_ROWS >> 6 if nested else PARQUET_ROWS
        for start in range(0, count, step):
            rows = self.rows.select(**_build_selectors(columns)).slice(start, step)
            yield self._collect(rows).with_row_index("line", start + 1)

    def _collect(self, rows: pl.LazyFrame) -> pl.DataFrame:
        try:
            return rows.collect()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            raise InputError(f"{self.file.name} is truncated or corrupt; export it again.") from None


class JsonLines(Table):
    decode = msgspec.json.Decoder(dict[str, Any]).decode

    def __init__(self, file: File, head: list[str]) -> None:
        keys: dict[str, Any] = {}
        for line in head:
            with suppress(ValueError, RecursionError):
                keys |= self.decode(line)
        # msgspec rejects field names that need escaping.
        super().__init__(file, [key for key in keys if not re.search(r'["\\\x00-\x1f]', key)])

    def iter_blocks(self, columns: Mapping[str, str], context: ImportContext) -> Iterator[pl.DataFrame]:
        keys = {f"field{index}": key for index, key in enumerate(dict.fromkeys(columns.values()))}
        row = msgspec.defstruct(
            "Row", [(field, int | float | str | list[Any] | None, None) for field in keys], rename=keys
        )
        for block in text.iter_line_blocks(self.file):
            block, rows = text.decode_rows(self.file, block, msgspec.json.Decoder(row).decode, context)
            cells = {
                key: pl.Series([_format_cell(getattr(row, field)) for row in rows], dtype=pl.String)
                for field, key in keys.items()
            }
            yield block.select("line", **{role: cells[key] for role, key in columns.items()})


def _format_cell(value: object) -> str | None:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return None if value is None else str(value)


class _DelimitedTable(Table):
    def __init__(self, file: File, head: list[str], expected: set[str]) -> None:
        candidates = [
            (number, separator, _split_line(line[:MAX_HEADER], separator))
            for number, line in enumerate(head, 1)
            for separator in SEPARATORS
        ]
        self.header_line, self.separator, names = max(
            candidates, key=lambda row: (len(expected & set(map(normalize_name, row[2]))), len(row[2]))
        )
        # Without a header, columns are named by their 1-based positions.
        if expected and all(name.isdigit() for name in expected):
            self.header_line, names = 0, [str(number + 1) for number in range(len(names))]
        super().__init__(file, names)

    def iter_blocks(self, columns: Mapping[str, str], context: ImportContext) -> Iterator[pl.DataFrame]:
        indices = {role: self.names.index(name) for role, name in columns.items()}
        chunks = text.iter_chunks(self.file)
        for chunk in chunks:
            if (skip_count := self.header_line + 1 - chunk.first_line) > 0:
                body = b"".join(chunk.data.split(b"\n", skip_count)[skip_count:])
                chunk = text.Chunk(body, chunk.first_line + skip_count, chunk.line_count - skip_count)
            rows = self._parse_fast(chunk, indices)
            yield self._parse_slow(chunk, chunks, indices, context) if rows is None else rows

    def _parse_fast(self, chunk: text.Chunk, indices: dict[str, int]) -> pl.DataFrame | None:
        """Parse `chunk` with Polars, or return None unless each line is one complete row."""
        schema = {str(index): pl.String for index in range(len(self.names))}
        try:
            rows = pl.read_csv(chunk.data, has_header=False, separator=self.separator, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        separator = self.separator.encode()
        # Polars pads a short row with nulls, and treats a quote after a space as text.
        is_ragged = rows[:, -1].has_nulls() and chunk.data.count(separator) != rows.height * (rows.width - 1)
        if rows.height != chunk.line_count or is_ragged or separator + b' "' in chunk.data[:MAX_HEADER]:
            return None
        is_filled = pl.any_horizontal(pl.col(*schema).is_not_null())
        rows = rows.with_row_index("line", chunk.first_line).filter(is_filled)
        return rows.select("line", **{role: str(index) for role, index in indices.items()})

    def _parse_slow(
        self, chunk: text.Chunk, rest: Iterator[text.Chunk], indices: dict[str, int], context: ImportContext
    ) -> pl.DataFrame:
        rows, ragged, width = [], [], len(self.names)
        last_required = max(
            (indices[role] for role in ("time", "user", "article") if role in indices), default=0
        )
        for line, cells in self._iter_records(chunk, rest):
            if not "".join(cells).strip():
                continue
            if len(cells) <= last_required or "".join(cells[width:]).strip():
                ragged.append(line)
                continue
            cells += [""] * (width - len(cells))
            rows.append((line, *(cells[index] or None for index in indices.values())))
        context.skip(self.file, "too few or too many cells", ragged)
        return pl.DataFrame(rows, {"line": pl.UInt32} | dict.fromkeys(indices, pl.String), orient="row")

    def _iter_records(self, chunk: text.Chunk, rest: Iterator[text.Chunk]) -> Iterator[tuple[int, list[str]]]:
        """Yield (line number, cells). A multi-line quoted cell may continue into the chunks in `rest`."""
        pending = deque(self._enumerate_lines(chunk))
        consumed: list[tuple[int, str]] = []

        def iter_lines() -> Iterator[str]:
            while pending:
                consumed.append(pending.popleft())
                yield consumed[-1][1]
                if consumed and not pending and (following := next(rest, None)):
                    pending.extend(self._enumerate_lines(following))

        while pending:
            try:
                lines = iter_lines()
                for cells in csv.reader(lines, delimiter=self.separator, strict=True, skipinitialspace=True):
                    yield consumed[0][0], cells
                    consumed.clear()
            except csv.Error:
                # An unbalanced quote is treated as literal text.
                line, content = consumed[0]
                if line == self.file.unterminated_line and content.count('"') % 2:
                    raise self.file.make_truncation_error("unclosed quote") from None
                yield line, content.rstrip("\r\n").split(self.separator)
                pending.extendleft(reversed(consumed[1:]))
                consumed.clear()

    def _enumerate_lines(self, chunk: text.Chunk) -> Iterator[tuple[int, str]]:
        return enumerate(re.findall(r".*\n|.+", text.decode_chunk(self.file, chunk)), chunk.first_line)


def _split_line(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _build_selectors(columns: Mapping[str, str]) -> dict[str, pl.Expr]:
    # `pl.col` would interpret names such as `*` as patterns.
    return {
        role: pl.selectors.matches(f"^{pl.escape_regex(name)}$").as_expr() for role, name in columns.items()
    }
