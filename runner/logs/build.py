"""Builds a dataset from a reader's blocks: remaps ids, sorts rows and inserts article updates."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from recommenders.errors import InputError
from runner.logs.content import CONTENT, encode_context, encode_details
from runner.logs.dataset import BLOCK_BYTES, BLOCK_ROWS, Dataset, Info, write_dataset
from runner.logs.ids import IdRemapper
from runner.logs.schema import IS_VIEW, Kind
from runner.logs.sorting import ExternalSorter
from runner.logs.updates import ARTICLES, KEY, insert_updates
from runner.scratch import ScratchDirectory, create_scratch_beside

DEFAULTS = {"publisher": pl.lit(1, pl.Int64), "kind": pl.lit(Kind.VIEW, pl.UInt8)}


def build_dataset(blocks: Iterable[pl.DataFrame], info: Info, output_path: str | Path | None) -> Dataset:
    """Write a dataset atomically to `output_path`, or to a temporary file if that is None.

    A block has `time`, `user` and `article`, and any other columns of `SCHEMA`, `CONTENT` and `VECTORS`. Its
    ids are as logged, and null where there is none. A block with no `time` is article metadata.
    """
    if output_path is None:
        scratch_directory = ScratchDirectory()
        dataset = build_dataset(blocks, info, scratch_directory.path / "dataset.parquet")
        dataset.scratch_directory = scratch_directory
        return dataset
    with create_scratch_beside(output_path) as scratch:
        builder = _DatasetBuilder(scratch)
        try:
            for block in blocks:
                builder.add(block)
            builder.finish(info, temporary_path := Path(scratch, "dataset.parquet"))
        except pl.exceptions.ComputeError as error:
            # Polars reports a full disk as a generic ComputeError.
            if cause := re.search(r"os error (\d+)", str(error)):
                raise OSError(int(cause[1]), os.strerror(int(cause[1])), str(output_path)) from error
            raise
        temporary_path.replace(output_path)
    return Dataset(output_path, info.name)


class _DatasetBuilder:
    def __init__(self, scratch: Path) -> None:
        self.sorter = ExternalSorter(scratch)
        self.users, self.articles, self.publishers = IdRemapper(), IdRemapper(), IdRemapper()
        self.remappers = {
            "user": self.users,
            "article": self.articles,
            "page": self.articles,
            "publisher": self.publishers,
        }
        self.viewed: list[pl.DataFrame] = []
        self.view_stats: list[tuple[int, int, int]] = []
        self.metadata = [pl.DataFrame(schema={"publisher": pl.Int64, "article": pl.Int64, "time": pl.Int64})]

    def add(self, block: pl.DataFrame) -> None:
        if block.is_empty():
            return
        block = block.with_columns(
            ids.register_ids(block[name]).alias(name) for name, ids in self.remappers.items() if name in block
        )
        if "time" not in block:
            self.metadata.append(block)
            return
        block = block.with_columns(**{name: value for name, value in DEFAULTS.items() if name not in block})
        if "page" in block:
            block = block.with_columns(pl.when(pl.col("kind") == Kind.CLICK).then("page"))
        # In a log with updates of its own, `published` belongs to those rows.
        if "flag" not in block and (content := [name for name in CONTENT if name in block]):
            self.metadata.append(_select_earliest_values(block.select(*KEY, "time", *content)))
            block = block.drop(content)
        views = block.select(*KEY, "time", "kind").filter(IS_VIEW)
        if views.height:
            self.viewed.append(views.select(KEY).unique())
            self.view_stats.append(views.select(pl.len(), first=pl.min("time"), last=pl.max("time")).row(0))
        self.sorter.add(encode_context(block))

    def finish(self, info: Info, path: Path) -> None:
        if not self.view_stats:
            raise InputError(f"{info.name} contains no views; give a log with at least one page view.")
        for remapper in (self.users, self.articles, self.publishers):
            remapper.assign_final_ids()
        viewed = self._remap_ids(pl.concat(self.viewed).unique())
        counts, start_times, end_times = zip(*self.view_stats, strict=True)
        info.views, info.start, info.end = sum(counts), min(start_times), max(end_times)
        info.users, info.publishers = self.users.count, viewed["publisher"].n_unique()
        info.articles = viewed.filter(pl.col("article") != 0)["article"].n_unique()
        info.publisher_ids = info.publisher_ids | dict(self.publishers.mapping["text", "id"].rows())
        max_rows = BLOCK_BYTES * self.sorter.row_count // self.sorter.size_bytes
        info.block_rows = max(1, min(BLOCK_ROWS, max_rows))
        blocks = map(self._remap_ids, self.sorter.iter_blocks())
        write_dataset(insert_updates(blocks, self._build_article_table(viewed), info.start), info, path)

    def _remap_ids(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(
            ids.remap_column(name) for name, ids in self.remappers.items() if name in rows
        )

    def _build_article_table(self, viewed: pl.DataFrame) -> pl.DataFrame:
        metadata = self._remap_ids(pl.concat(self.metadata, how="diagonal")).filter(pl.col("article") != 0)
        # Metadata without a publisher applies to the only publisher, or to those that have views of it.
        without_publisher = metadata.filter(pl.col("publisher").is_null()).drop("publisher")
        publishers = viewed.select("publisher").unique()
        if publishers.height == 1:
            with_publisher = without_publisher.with_columns(publisher=pl.lit(publishers.item(), pl.Int64))
        else:
            with_publisher = without_publisher.join(viewed, on="article", maintain_order="left")
        matched = metadata.join(publishers, on="publisher", how="semi", maintain_order="left")
        earliest = _select_earliest_values(pl.concat([matched, with_publisher], how="diagonal"))
        return encode_details(earliest.drop("time")).match_to_schema(ARTICLES, missing_columns="insert")


def _select_earliest_values(metadata: pl.DataFrame) -> pl.DataFrame:
    """Keep each article's earliest non-null values, because later ones would leak future data."""
    return metadata.sort("time", maintain_order=True).group_by(KEY).agg(pl.all().drop_nulls().first())
