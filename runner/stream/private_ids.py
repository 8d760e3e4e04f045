"""Random ids for one run, so that what an agent remembers of another run refers to nothing in this one."""

import numpy as np
import polars as pl

MAX_FIRST_ID = 2**30
"""Ids stay within 32 bits for any log with fewer than 2³⁰ users."""


def replace_ids(events: pl.LazyFrame) -> pl.LazyFrame:
    """Renumber publishers, users and articles. The unknown user and the page that is no article stay 0."""
    article_columns = (pl.col("article"), pl.col("page"), pl.col("shown").explode())
    publishers = _make_mapping(events.select(pl.col("publisher").unique()))
    users = _make_mapping(events.select(pl.col("user").unique()).filter(pl.col("user") != 0))
    articles = _make_mapping(
        pl.concat(events.select(id=column.unique()) for column in article_columns)
        .unique()
        .filter(pl.col("id") != 0)
    )
    return events.with_columns(
        pl.col("publisher").replace(*publishers),
        pl.col("user").replace(*users),
        pl.col("article", "page").replace(*articles),
        pl.col("shown").list.eval(pl.element().replace(*articles)),
    )


def _make_mapping(distinct_ids: pl.LazyFrame) -> tuple[pl.Series, pl.Series]:
    """Return the old ids and the new ones: a shuffled range that begins at a random number."""
    old_ids, random = distinct_ids.collect().to_series(), np.random.default_rng()
    return old_ids, pl.Series(random.integers(1, MAX_FIRST_ID) + random.permutation(len(old_ids)))
