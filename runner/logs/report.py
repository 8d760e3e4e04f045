"""Formats a dataset's import report as text or JSON."""

from datetime import timedelta

import msgspec

from runner.logs.cutting import format_timestamp
from runner.logs.dataset import Dataset


def format_json(dataset: Dataset) -> str:
    report = msgspec.structs.asdict(dataset.info) | {"digest": dataset.digest}
    del report["block_rows"]
    return msgspec.json.encode(report).decode()


def format_text(dataset: Dataset) -> str:
    info = dataset.info
    duration = timedelta(seconds=(info.end - info.start) // 1000)
    fields = {
        "format": "synthetic: no real readers" if info.synthetic else info.format,
        "views": f"{info.views:,}",
        "users": f"{info.users:,}",
        "articles": f"{info.articles:,}",
        "publishers": f"{info.publishers:,}",
        "time": f"{format_timestamp(info.start)} to {format_timestamp(info.end)} UTC ({duration})",
        "digest": dataset.digest,
        "skipped": f"{info.skipped:,} line{'s' * (info.skipped != 1)}",
    }
    lines = [f"Wrote {dataset.path}", *(f"  {name:<12}{value}" for name, value in fields.items())]
    for skip in info.skips:
        location = f" of {skip.file}" if skip.file else ""
        lines.append(f"{'':14}{skip.lines:,}: {skip.reason}, first in line {skip.first_line:,}{location}")
    return "\n".join([*lines, *info.notes])
