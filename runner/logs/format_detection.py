"""Detects a log's format, and which files of a directory or archive belong to the log."""

import re
from codecs import BOM_UTF8

from recommenders.errors import InputError
from runner.logs import text
from runner.logs.dataset import is_dataset
from runner.logs.files import File
from runner.logs.import_context import ImportContext, Options
from runner.logs.readers import GENERAL, load_readers

DOCUMENTATION_STEMS = ("readme", "license", "licence", "copying", "notes")


def detect_format(files: list[File], name: str, context: ImportContext) -> tuple[str, list[File]]:
    options = context.options
    files = [file for file in files if file.is_explicit or not is_dataset(file.path)]
    files = [file for file in files if not _is_blank(file)]
    if not files:
        raise InputError(f"{name} is empty; give a log with at least one page view.")
    has_columns = options.time_column or options.user_column or options.article_column
    forced = options.format.lower() if options.format else GENERAL if has_columns else None
    formats = {file: _detect_file_format(file, forced, options) for file in files}
    candidates = {formats[file] for file in files if file.is_explicit} - {None} or set(formats.values())
    chosen = forced or next((reader for reader in load_readers() if reader in candidates), None)
    matching = [file for file in files if chosen and formats[file] == chosen]
    patterns, suffixes = set(map(_get_name_pattern, matching)), {file.suffix for file in matching}
    log_files, ignored = [], []
    for file in files:
        # A file whose name matches the log's other files belongs to it, even if detection fails for it.
        has_log_suffix = not matching or file.suffix in suffixes
        is_similar = not formats[file] and file.stem not in DOCUMENTATION_STEMS and has_log_suffix
        is_selected = _get_name_pattern(file) in patterns or (forced and (file.is_explicit or is_similar))
        if is_selected and not _is_unreadable(file) and formats[file] in (chosen, GENERAL, None):
            log_files.append(file)
        elif file.is_explicit or is_similar or is_selected:
            raise _make_format_error(file, formats[file], chosen)
        else:
            ignored.append(file.name)
    if not (chosen and log_files):
        raise InputError(f"{name} contains no log in a known format; pass the log's files directly.")
    if ignored:
        context.add_note(
            f"Left out, as no part of this log: {', '.join(ignored[:5])}{', …' if ignored[5:] else '.'}"
        )
    return chosen, log_files


def _detect_file_format(file: File, forced: str | None, options: Options) -> str | None:
    names = [] if _is_unreadable(file) else [forced] if forced else load_readers()
    return next((name for name in names if load_readers()[name].recognises(file, options)), None)


def _get_name_pattern(file: File) -> str:
    return re.sub(r"\d+", "0", file.name)


def _is_blank(file: File) -> bool:
    return file.path.stat().st_size < 1024 and not file.read_prefix(1024).removeprefix(BOM_UTF8).strip()


def _is_unreadable(file: File) -> bool:
    return is_dataset(file.path) if file.read_prefix(4) == b"PAR1" else b"\0" in file.read_prefix(512)


def _make_format_error(file: File, detected: str | None, chosen: str | None) -> InputError:
    if detected:
        return InputError(
            f"{file.name} is in the format {detected}, and others in {chosen}; give one log at a time."
        )
    if is_dataset(file.path):
        return InputError(f"{file.name} is an imported dataset; give it alone, or give its log.")
    if _is_unreadable(file):
        return InputError(f"{file.name} is neither UTF-8 text nor Parquet; save the log as one of these.")
    if file.read_prefix(64).removeprefix(BOM_UTF8).lstrip()[:1] == b"[" and file.suffix.startswith(".json"):
        return InputError(f"{file.name} is one JSON array; save it as JSON lines, with one view on each.")
    preview = ""
    if file.read_prefix(4) != b"PAR1":
        next(text.iter_chunks(file))  # Raises InputError if a line exceeds the length limit.
        preview = f" (it begins {next(filter(str.strip, text.read_head(file)), '')[:60]!r})"
    return InputError(
        f"{file.name} is in no known format{preview}; if it is a table, name or number its columns with "
        "--time-column, --user-column and --article-column."
    )
