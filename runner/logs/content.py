"""Encodes view context and article metadata as the JSON of ORP messages."""

import polars as pl

from recommenders import orp
from recommenders.content import to_code
from runner.logs.cells import normalize_cells

TEXTS = ("title", "text", "url", "img")
CONTENT = (*TEXTS, "category", "published")
"""The article metadata columns that a reader may yield."""

VECTORS = {
    "browser": orp.BROWSER,
    "os": orp.OPERATING_SYSTEM,
    "region": orp.REGION,
    "device": orp.DEVICE,
    "referrer": orp.REFERRER,
}
"""Maps the context columns that a reader may yield to their ORP vector ids."""


def encode_context(views: pl.DataFrame) -> pl.DataFrame:
    """Replace the `VECTORS` columns with the JSON column `simple`."""
    names = [name for name in VECTORS if name in views]
    if not names:
        return views
    members = [f'"{VECTORS[name]}":' + _to_codes(views[name]) for name in names]
    simple = pl.concat_str(members, separator=",", ignore_nulls=True).replace("", None)
    return views.with_columns(simple=simple).drop(names)


def encode_details(articles: pl.DataFrame) -> pl.DataFrame:
    """Replace the text and category columns with the JSON columns `details` and `lists`."""
    columns = [name for name in (*TEXTS, "category") if name in articles]
    if not columns:
        return articles
    fields = {name: pl.lit("") for name in TEXTS} | {name: pl.col(name).fill_null("") for name in columns}
    encoded = pl.struct(**fields, version=1, schema=None, eager=False).struct.json_encode()
    details = encoded.str.slice(1).str.head(-1)
    if "category" in columns:
        codes = "[" + _to_codes(articles["category"]) + "]"
        details = pl.concat_str(details, pl.lit('"categories":' + codes), separator=",", ignore_nulls=True)
        articles = articles.with_columns(lists=f'{{"{orp.CATEGORY}":' + codes + "}")
    articles = articles.with_columns(
        details=pl.when(pl.any_horizontal(pl.col(columns).is_not_null())).then(details)
    )
    return articles.drop(columns)


def _to_codes(values: pl.Series) -> pl.Series:
    """ORP context values must be integers, so hash any other value to one that is stable across logs."""
    values = values.cast(pl.String)
    distinct = values.drop_nulls().unique()
    codes = pl.Series([value and str(to_code(value)) for value in normalize_cells(distinct)], dtype=pl.String)
    return values.replace(distinct, codes)
