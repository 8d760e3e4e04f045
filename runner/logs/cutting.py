"""Extracts a subset of a dataset as a new dataset."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from hashlib import blake2b, sha256
from pathlib import Path

import msgspec
import polars as pl

from recommenders.errors import InputError
from runner.logs.build import build_dataset
from runner.logs.dataset import Dataset
from runner.logs.schema import IS_VIEW
from runner.logs.updates import KEY

TimeValue = datetime | str | int
"""A datetime or ISO 8601 string (UTC if it has no offset), or epoch milliseconds."""


def cut(
    dataset: Dataset,
    output_path: str | Path | None = None,
    *,
    shares: tuple[float, float] = (0, 1),
    start: TimeValue | None = None,
    end: TimeValue | None = None,
    publishers: Sequence[int | str] | None = None,
    user_key: bytes | None = None,
) -> Dataset:
    """Select the views of `publishers` in [`start`, `end`), then the fractional range `shares` of them.

    With a `user_key`, user ids are replaced by hashes that are the same in every subset that uses that key.
    """
    on_publishers = (
        pl.col("publisher").is_in(_resolve_ids(dataset, publishers)) if publishers else pl.lit(True)
    )
    since = pl.col("time") >= _to_epoch_ms(start) if start is not None else pl.lit(True)
    until = pl.col("time") < _to_epoch_ms(end) if end is not None else pl.lit(True)
    rows = dataset.scan().with_row_index("row").filter(on_publishers)
    views = rows.filter(IS_VIEW, since, until).select("row").collect()["row"]
    first, last = (round(share * len(views)) for share in shares)
    if not 0 <= first < last <= len(views):
        raise InputError(
            f"No view of {dataset.info.name} matches start={start}, end={end}, shares={shares}; "
            f"views span {format_timestamp(dataset.info.start)} to {format_timestamp(dataset.info.end)} UTC."
        )
    blocks = _iter_blocks(dataset, views[first], views[last - 1] + 1, on_publishers, user_key)
    return build_dataset(blocks, msgspec.structs.replace(dataset.info), output_path)


def format_timestamp(milliseconds: int) -> str:
    return f"{datetime.fromtimestamp(milliseconds // 1000, UTC):%Y-%m-%d %H:%M:%S}"


def _iter_blocks(
    dataset: Dataset, first: int, stop: int, predicate: pl.Expr, key: bytes | None
) -> Iterator[pl.DataFrame]:
    updates = (
        dataset.scan().head(first).filter(~IS_VIEW, predicate).select(*KEY, "published", "flag", "details")
    )
    yield updates.collect().unique(KEY, keep="last")
    for block in dataset.iter_blocks(first, stop):
        block = block.filter(predicate).with_columns(pl.col("user", "article", "page").replace(0, None))
        yield block if key is None else block.with_columns(user=_hash_user_ids(block["user"], key))


def _hash_user_ids(users: pl.Series, key: bytes) -> pl.Series:
    key, distinct = sha256(key).digest(), users.drop_nulls().unique()
    # Hashes have 53 bits, so that JavaScript agents can represent them exactly.
    hashes = [
        int.from_bytes(blake2b(user.to_bytes(8), key=key, digest_size=8).digest()) >> 11 for user in distinct
    ]
    return users.replace(distinct, pl.Series(hashes, dtype=pl.Int64))


def _resolve_ids(dataset: Dataset, publishers: Sequence[int | str]) -> list[int]:
    present = dataset.scan().select(pl.col("publisher").unique().sort()).collect()["publisher"]
    names = {publisher_id: name for name, publisher_id in dataset.info.publisher_ids.items()}
    ids_by_name = {names.get(publisher_id, str(publisher_id)): publisher_id for publisher_id in present}
    ids = {str(publisher_id): publisher_id for publisher_id in present} | ids_by_name
    for publisher in publishers:
        if str(publisher) not in ids:
            choices = ", ".join(list(ids_by_name)[:20])
            raise InputError(f"{dataset.info.name} has no publisher {publisher}; choose from {choices}.")
    return [ids[str(publisher)] for publisher in publishers]


def _to_epoch_ms(value: TimeValue) -> int:
    if isinstance(value, int):
        return value
    try:
        time = datetime.fromisoformat(value.strip()) if isinstance(value, str) else value
    except ValueError:
        raise InputError(f"{value!r} is not an ISO 8601 time, such as 2024-01-31T18:00.") from None
    return round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000)
