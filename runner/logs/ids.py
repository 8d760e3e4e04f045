"""Maps logged ids to ORP ids: positive 64-bit integers, with 0 for a missing id."""

import numpy as np
import polars as pl

from recommenders.errors import InputError
from runner.logs.cells import normalize_cells

SCIENTIFIC_NOTATION = r"^\d[.,]\d+[eE]\+\d+$"


class IdRemapper:
    """Keeps valid ORP ids, and maps all others to the lowest unused integers.

    Unused integers are known only after the whole log is read, so a negative hash is the placeholder.
    """

    def __init__(self) -> None:
        self.seen = [pl.Series(dtype=pl.Int64)]
        self.texts = [pl.Series(dtype=pl.String)]
        self.mapping = pl.DataFrame()
        self.count = 0

    def register_ids(self, raw_ids: pl.Series) -> pl.Series:
        """Return ids or placeholders. Only null means missing; a logged 0 is a real id."""
        ids = _parse_valid_ids(raw_ids)
        if ids.null_count() > raw_ids.null_count():
            indices = (ids.is_null() & raw_ids.is_not_null()).arg_true()
            ids = ids.scatter(indices, self._register_strings(raw_ids.gather(indices).cast(pl.String)))
        self.seen.append(ids.drop_nulls().unique())
        return ids.fill_null(0)

    def assign_final_ids(self) -> None:
        seen = pl.concat(self.seen).unique()
        text = pl.col("text")
        # Sorting by length first puts "a9" before "a10".
        texts = pl.concat(self.texts).unique().to_frame("text").sort(text.str.len_bytes(), text)["text"]
        is_free = np.ones(len(seen) + 1, dtype=bool)
        is_free[seen.filter(seen.is_between(0, len(seen))).to_numpy()] = False
        free_ids = np.flatnonzero(is_free[1:])[: len(texts)] + 1
        self.mapping = pl.DataFrame({"text": texts, "placeholder": _to_placeholder(texts), "id": free_ids})
        self.count, self.seen, self.texts = len(seen), [], []

    def remap_column(self, column: str) -> pl.Expr:
        ids = pl.col(column)
        return ids.replace(self.mapping["placeholder"], self.mapping["id"]) if self.mapping.height else ids

    def _register_strings(self, text: pl.Series) -> pl.Series:
        text = normalize_cells(text)
        ids = _parse_valid_ids(text)
        invalid_ids = text.filter(ids.is_null()).drop_nulls().unique(maintain_order=True)
        if len(rounded := invalid_ids.filter(invalid_ids.str.contains(SCIENTIFIC_NOTATION))):
            raise InputError(
                f"The id {rounded[0]} was rounded by a spreadsheet; export the log again with ids as text."
            )
        self.texts.append(invalid_ids)
        return ids.zip_with(ids.is_not_null() | text.is_null(), _to_placeholder(text))


def _parse_valid_ids(raw_ids: pl.Series) -> pl.Series:
    """Return the values that are valid ORP ids, and null for the others."""
    if not raw_ids.dtype.is_integer():
        raw_ids = raw_ids.cast(pl.String)
    ids = raw_ids.cast(pl.Int64, strict=False)
    # "007" and "+7" must not become 7. They sort before "1", as do 0 and negative numbers.
    is_valid = raw_ids >= ("1" if raw_ids.dtype == pl.String else 1)
    return ids if is_valid.all() else ids.set(~is_valid.fill_null(True), None)


def _to_placeholder(text: pl.Series) -> pl.Series:
    return -(text.hash() // 2).cast(pl.Int64) - 1
