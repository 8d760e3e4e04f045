"""The dataset schema: one row per view or article update, in replay order."""

from enum import IntEnum

import polars as pl

FORMAT_VERSION = 1


class Kind(IntEnum):
    VIEW = 0
    """A click log's row: replayed as a request, then an impression."""
    REQUEST = 1
    IMPRESSION = 2
    CLICK = 3
    UPDATE = 4
    """An `item_update`; the only kind that is not a view."""


SCHEMA = pl.Schema(
    {
        "time": pl.Int64(),  # epoch milliseconds; non-decreasing
        "kind": pl.UInt8(),
        "publisher": pl.Int64(),
        "user": pl.Int64(),  # 0 is unknown
        "article": pl.Int64(),  # the viewed, clicked or updated article; 0 is a non-article page
        # A view's context; null where the log has none.
        "page": pl.Int64(),  # clicks only: the article on which the click occurred
        "shown": pl.List(pl.Int64()),  # impressions only: the displayed recommendations
        "simple": pl.String(),  # JSON members with no braces; never the article, publisher or user
        "lists": pl.String(),  # a JSON value
        "clusters": pl.String(),  # a JSON value
        # An update's content; null in views.
        "published": pl.Int64(),  # epoch milliseconds; never after `time`
        "flag": pl.Int64(),  # 0 is recommendable
        "details": pl.String(),  # JSON members with no braces: title, text, url, img, version and any others
    }
)

IS_VIEW = pl.col("kind") != Kind.UPDATE
