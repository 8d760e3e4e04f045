"""Imports log files into a dataset."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from recommenders.errors import InputError
from runner.logs.build import build_dataset
from runner.logs.cutting import cut
from runner.logs.dataset import Dataset, Info, is_dataset
from runner.logs.files import File, collect_files
from runner.logs.format_detection import detect_format
from runner.logs.import_context import ImportContext, Options
from runner.logs.readers import load_readers
from runner.logs.text import prefetch_blocks
from runner.logs.times import TimestampParser
from runner.scratch import create_scratch_beside

Paths = str | Path | Sequence[str | Path]
CUT_KEYS = ("start", "end", "publishers")


def open_log(paths: Paths, **options: Any) -> Dataset:
    """Open an imported dataset directly, or import a log into a temporary dataset."""
    return import_log(paths, None, **options)


def import_log(paths: Paths, output_path: str | Path | None, **options: Any) -> Dataset:
    """`options` are those of `Options`, and the `start`, `end` and `publishers` of `cut`."""
    inputs = [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]
    if not inputs:
        raise InputError("paths is empty; pass a log file or directory.")
    _check_output_is_not_input(output_path, inputs)
    cuts = {name: value for name in CUT_KEYS if (value := options.pop(name, None)) not in (None, "", [], ())}
    if len(inputs) == 1 and is_dataset(inputs[0]):
        dataset = Dataset(inputs[0])
        return cut(dataset, output_path, **cuts) if cuts else _copy_dataset(dataset, output_path)
    context = ImportContext(_parse_options(options))
    with create_scratch_beside(output_path) as scratch:
        files = collect_files(inputs, scratch)
        _check_output_is_not_input(output_path, [file.path for file in files if not is_dataset(file.path)])
        info = Info(name=inputs[0].resolve().name + (f" and {len(inputs) - 1} more" if inputs[1:] else ""))
        if len(files) == 1 and is_dataset(files[0].path):
            return cut(Dataset(files[0].path, info.name), output_path, **cuts)
        blocks = _read_blocks(files, info, context)
        dataset = build_dataset(blocks, info, Path(scratch, "uncut") if cuts else output_path)
        return cut(dataset, output_path, **cuts) if cuts else dataset


def _check_output_is_not_input(output_path: str | Path | None, paths: list[Path]) -> None:
    if output_path and Path(output_path).resolve() in map(Path.resolve, paths):
        raise InputError(f"--out {output_path} is an input file; choose another output path.")


def _parse_options(inputs: dict[str, Any]) -> Options:
    try:
        options = msgspec.convert({name: value for name, value in inputs.items() if value != ""}, Options)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{error}; the options are {', '.join((*Options.__struct_fields__, *CUT_KEYS))}."
        ) from None
    if options.format and options.format.lower() not in load_readers():
        raise InputError(f"Unknown --format {options.format!r}; choose from {', '.join(load_readers())}.")
    TimestampParser(options)  # Raises InputError if `time_zone` is invalid.
    return options


def _copy_dataset(dataset: Dataset, output_path: str | Path | None) -> Dataset:
    if output_path is None:
        return dataset
    with create_scratch_beside(output_path) as scratch:
        Path(shutil.copyfile(dataset.path, Path(scratch, "copy"))).replace(output_path)
    return Dataset(output_path, dataset.info.name)


def _read_blocks(files: list[File], info: Info, context: ImportContext) -> Iterator[pl.DataFrame]:
    """Yield the reader's blocks, then store the skipped lines and notes in `info`."""
    info.format, files = detect_format(files, info.name, context)
    row_count = 0
    for block in prefetch_blocks(load_readers()[info.format].read(files, context)):
        row_count += block.height
        yield block
    context.check_skipped_lines(info.name, row_count)
    skips = sorted(context.skips.values(), key=lambda skip: (-skip.lines, skip.reason))
    info.skips = skips if files[1:] else [msgspec.structs.replace(skip, file="") for skip in skips]
    info.skipped, info.notes = context.skipped, context.notes
