"""Normalizes the cell formatting that spreadsheets, databases and data frames apply."""

import polars as pl

NULL_VALUE = r"^(|-|\\N|NULL|null|NA|N/A|n/a|NaN|nan|None|<NA>|#N/A|#[A-Z/0]+[!?])$"
THOUSANDS = r"^[1-9]\d{0,2}([,.'\s]\d{3})+$"
IPV4_ADDRESS = r"^\d+(\.\d+){3}$"


def normalize_cells(cells: pl.Series) -> pl.Series:
    """Cast to strings, with null for an empty cell and 1200 for 1,200 or 1200.0."""
    cells = cells.cast(pl.String)
    distinct = cells.drop_nulls().unique()
    changed = distinct.ne_missing(normalized := _normalize_distinct(distinct))
    return cells.replace(distinct.filter(changed), normalized.filter(changed)) if changed.any() else cells


def _normalize_distinct(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    if (has_separators := cells.str.contains(THOUSANDS)).any():
        has_separators = (has_separators & ~cells.str.contains(IPV4_ADDRESS)).fill_null(False)
        cells = cells.str.replace_all(r"\D", "").zip_with(has_separators, cells)
    if (has_zero_fraction := cells.str.contains(r"^\d+[.,]0+$")).any():
        cells = cells.str.replace(r"[.,]0+$", "").zip_with(has_zero_fraction.fill_null(False), cells)
    if cells.str.contains(r"[^\x00-\x7f]").any():
        cells = cells.str.normalize("NFC")
    return cells.set(cells.str.contains(NULL_VALUE).fill_null(True), None)
