"""Inserts an update for each article at its publication time, or else directly before its first view."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from runner.logs.schema import IS_VIEW, SCHEMA, Kind

KEY = ["publisher", "article"]
ARTICLES = pl.Schema({name: SCHEMA[name] for name in (*KEY, "published", "flag", "details", "lists")})


def insert_updates(
    blocks: Iterable[pl.DataFrame], articles: pl.DataFrame, start: int
) -> Iterator[pl.DataFrame]:
    """`blocks` must be sorted, with the first view at `start`. `articles` has the metadata for each `KEY`."""
    unpublished = (
        articles.filter(pl.col("published") >= start).select(*KEY, time="published").sort("time", *KEY)
    )
    categories = articles.select(*KEY, "lists").drop_nulls()
    announced = articles.select(KEY).clear()
    for block in blocks:
        due = unpublished.filter(pl.col("time") <= block["time"][-1])
        unpublished = unpublished.slice(due.height)
        new = _find_first_mentions(block, due).join(announced, on=KEY, how="anti", maintain_order="left")
        announced = pl.concat([announced, new.select(KEY)])
        if categories.height:
            block = block.join(categories, on=KEY, how="left", maintain_order="left")
        yield _merge_updates(_build_updates(new.filter(IS_VIEW), articles), block)


def _find_first_mentions(block: pl.DataFrame, published: pl.DataFrame) -> pl.DataFrame:
    """Return each article's first row or earlier publication, with its `index` in `block`."""
    rows = block.select(*KEY, "time", "kind").with_row_index("index")
    rows = rows.unique(KEY, keep="first", maintain_order=True).filter(pl.col("article") != 0)
    published = published.with_columns(
        index=block["time"].search_sorted(published["time"], side="left"), kind=pl.lit(Kind.VIEW, pl.UInt8)
    )
    mentions = pl.concat([published, rows], how="diagonal").sort("index", maintain_order=True)
    return mentions.unique(KEY, keep="first", maintain_order=True)


def _build_updates(mentions: pl.DataFrame, articles: pl.DataFrame) -> pl.DataFrame:
    return mentions.join(articles.drop("lists"), on=KEY, how="left", maintain_order="left").with_columns(
        kind=pl.lit(Kind.UPDATE, pl.UInt8),
        user=pl.lit(0, pl.Int64),
        published=pl.min_horizontal("published", "time"),
        flag=pl.col("flag").fill_null(0),
    )


def _merge_updates(updates: pl.DataFrame, block: pl.DataFrame) -> pl.DataFrame:
    order = np.insert(
        np.arange(block.height),
        updates["index"].cast(pl.Int64).to_numpy(),
        block.height + np.arange(updates.height),
    )
    return pl.concat([block, updates.drop("index")], how="diagonal")[order]
