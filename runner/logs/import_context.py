"""The options passed to a reader, and the notes and skipped lines that it reports."""

import polars as pl
from msgspec import Struct

from recommenders.errors import InputError
from runner.logs.dataset import Skip
from runner.logs.files import File


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Overrides for what a reader detects from the log. None means automatic detection."""

    format: str | None = None
    time_column: str | None = None
    user_column: str | None = None
    article_column: str | None = None
    publisher_column: str | None = None
    category_column: str | None = None
    title_column: str | None = None
    published_column: str | None = None
    time_format: str | None = None
    day_first: bool | None = None
    time_zone: str | None = None


class ImportContext:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.notes: list[str] = []
        self.skips: dict[str, Skip] = {}
        self.malformed_reasons: set[str] = set()

    def add_note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def skip(self, file: File, reason: str, lines: list[int] | pl.Series, *, malformed: bool = True) -> None:
        """Record `lines` as skipped. Pass `malformed=False` for valid lines that are not page views."""
        if not len(lines):
            return
        if malformed:
            self.malformed_reasons.add(reason)
        if malformed and lines[-1] == file.unterminated_line > 1:
            raise file.make_truncation_error(reason)
        first = self.skips.get(reason, Skip(reason, 0, lines[0], file.name))
        self.skips[reason] = Skip(reason, first.lines + len(lines), first.first_line, first.file)

    def drop(
        self, file: File, rows: pl.DataFrame, reason: str, condition: pl.Expr, *, malformed: bool = True
    ) -> pl.DataFrame:
        """Remove the `rows` that match `condition`, and record their `line` numbers as skipped."""
        dropped = rows.select(condition).to_series()
        if not dropped.any():
            return rows
        self.skip(file, reason, rows["line"].filter(dropped), malformed=malformed)
        return rows.filter(~dropped.fill_null(False))

    def check_skipped_lines(self, name: str, row_count: int) -> None:
        """Raise InputError if more than half of the lines are malformed, or if all were skipped."""
        malformed = [self.skips[reason] for reason in sorted(self.malformed_reasons)]
        malformed_count, line_count = sum(skip.lines for skip in malformed), row_count + self.skipped
        if malformed_count * 2 > line_count:
            top_skip = max(malformed, key=lambda skip: skip.lines)
            hint = "set --time-format" if "time" in top_skip.reason else "check the file and --format"
            raise InputError(
                f"{malformed_count:,} of the {line_count:,} lines of {name} cannot be read "
                f"({top_skip.reason}, first in line {top_skip.first_line:,} of {top_skip.file}); {hint}."
            )

        if self.skips and not row_count:
            reasons = "; ".join(self.skips)
            raise InputError(f"No line of {name} is a page view ({reasons}); give a log with at least one.")

    @property
    def skipped(self) -> int:
        return sum(skip.lines for skip in self.skips.values())
