"""Parses timestamps to epoch milliseconds. Ambiguous input raises InputError."""

from collections.abc import Callable, Iterable
from itertools import chain, product

import polars as pl

from recommenders.errors import InputError
from runner.logs.import_context import Options

EARLIEST_MS, LATEST_MS = 10**11, 4_102_444_800_000  # 1973 and 2100
UNITS_MS = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6, "excel": 864e5}
EXCEL_EPOCH_DAYS = 25_569

# Fixed-length formats come first, because Polars parses them several times faster.
ISO = [f"%Y-%m-%d{gap}%H:%M:%S{remaining}" for remaining in ("", "%.f", "%.f%#z") for gap in " T"]
ISO += ["%d/%b/%Y:%H:%M:%S %z"]  # Common Log Format.
DATES = ["%Y-%m-%d", "%Y%m%d", "%d %B %Y", "%B %d %Y", "%d %B %y"]
TIMES_OF_DAY = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S%.f %p", " %I:%M %p"]
TIMES_OF_DAY += [" %H:%M:%S%.f%#z", " %H:%M%#z", " %H%M%S", " %H%M%S%#z", ""]
GROUPED = r"^\d{1,3}([,.'\s]\d{3}){2,}$"
DAY_AND_MONTH = r"^\s*(?<first>\d\d?)(?<separator>[-/.]) ?(?<second>\d\d?)[-/.] ?\d\d"
# These substitutions convert other formats to those of `DATES` and `TIMES_OF_DAY`.
NORMALIZATIONS = {
    r"\s+": " ",
    r"^ | $|^'": "",
    r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ": "",
    r"^(\d{8})(\d{6})$": "${1} ${2}",
    r"(\d)[Tt_](\d)": "${1} ${2}",
    r"^(\d{4})[/.](\d\d?)[/.]": "${1}-${2}-",
    r"^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})": "${1}/${2}/${3}",
    r"^(\d\d?)\.(\d\d?)\.": "${1}/${2}/",
    r"^(\d\d?)[-/. ]+([A-Za-z]+)[-/., ]+(\d+):?": "${1} ${2} ${3} ",
    r"(:\d\d),(\d)": "${1}.${2}",
    r",? +(at )?|,": " ",
    r"(?i) ?(UTC|GMT|Z)$": "+00",
    r" ?(UTC|GMT)?([-+]\d\d:?\d\d)$": "${2}",
    r"(?i)(\d)([ap]m)$": "${1} ${2}",
    r" $": "",
}


class TimestampParser:
    """Parses one log's timestamps. Calls `iter_timestamps` only if a block's day order is ambiguous."""

    def __init__(self, options: Options, iter_timestamps: Callable[[], Iterable[pl.Series]] = tuple) -> None:
        self.zone = options.time_zone or "UTC"
        self.time_format = options.time_format
        self.day_first = options.day_first
        self.iter_timestamps = iter_timestamps
        self.is_relative: bool | None = None
        try:
            pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(self.zone)
        except pl.exceptions.PolarsError:
            raise InputError(f"--time-zone {self.zone!r} is unknown; use e.g. Europe/Berlin.") from None

    def parse(self, times: pl.Series) -> pl.Series:
        """Return epoch milliseconds, with null for missing or unparsable values."""
        if times.dtype in (pl.Datetime, pl.Date):
            return _mask_out_of_range(
                self._to_epoch_ms(times.cast(pl.Datetime("ms")) if times.dtype == pl.Date else times)
            )
        if self.time_format and self.time_format not in UNITS_MS:
            return self._parse_format(times.cast(pl.String).str.strip_chars(), self.time_format)
        if not self.time_format and _is_compact(times.head(20).cast(pl.String)):
            return self._parse_free_form(times.cast(pl.String))
        if self.is_relative is None and not self.time_format and times.count():
            self.is_relative = _is_relative(times.gather_every(1 + len(times) // 1000).cast(pl.String))
        if times.dtype.is_integer():
            return self._parse_numbers(times.cast(pl.Int64, strict=False))
        times = times.cast(pl.String)
        parsed = self._parse_numbers(times.cast(pl.Int64, strict=False))
        # The fastest parser runs first, and each later one gets only the unparsed values.
        for parser in (self._parse_iso, self._parse_decimals, self._parse_free_form):
            parsed = _fill_nulls(parsed, times, parser)
        return parsed

    def _parse_numbers(self, numbers: pl.Series) -> pl.Series:
        if numbers.null_count() == len(numbers):
            return numbers.cast(pl.Int64)
        if self.time_format == "excel":
            days = numbers.cast(pl.Float64) - EXCEL_EPOCH_DAYS
            local = (days * UNITS_MS["excel"]).round().cast(pl.Int64, strict=False)
            return self._to_epoch_ms(_mask_out_of_range(local).cast(pl.Datetime("ms")))
        if self.time_format or self.is_relative:
            unit_ms = UNITS_MS[self.time_format or "s"]
            return _mask_out_of_range((numbers * unit_ms).round().cast(pl.Int64, strict=False), 0)
        if numbers.dtype == pl.Int64 and numbers.is_between(EARLIEST_MS, LATEST_MS).all():
            return numbers
        # From 1973 to 2100, seconds, milli-, micro- and nanoseconds do not overlap.
        number = pl.first()
        scaled = pl.when(number < 1e11).then((number * 1e3).round().cast(pl.Int64, strict=False))
        for limit, divisor in ((1e14, 1), (1e17, 10**3), (1e20, 10**6)):
            scaled = scaled.when(number < limit).then((number // divisor).cast(pl.Int64, strict=False))  # type: ignore[assignment]
        return _mask_out_of_range(numbers.to_frame().select(scaled).to_series())

    def _parse_iso(self, texts: pl.Series) -> pl.Series:
        return self._try_formats(texts, ISO)

    def _parse_decimals(self, texts: pl.Series) -> pl.Series:
        return self._parse_numbers(_parse_floats(texts))

    def _parse_free_form(self, texts: pl.Series) -> pl.Series:
        dates = DATES
        if texts.str.contains(DAY_AND_MONTH).any():
            order = "%d/%m" if self._is_day_first(texts) else "%m/%d"
            dates = [f"{order}/%Y", f"{order}/%y", *DATES]
        for pattern, replacement in NORMALIZATIONS.items():
            texts = texts.str.replace_all(pattern, replacement)
        return self._try_formats(texts, map("".join, product(dates, TIMES_OF_DAY)))

    def _try_formats(self, texts: pl.Series, time_formats: Iterable[str]) -> pl.Series:
        parsed = pl.repeat(None, len(texts), dtype=pl.Int64, eager=True)
        remaining = texts.drop_nulls()
        for time_format in time_formats:
            if remaining.is_empty():
                break
            if self._parse_format(remaining.gather_every(1 + len(remaining) // 500), time_format).count():
                parsed = _fill_nulls(parsed, texts, lambda part: self._parse_format(part, time_format))  # noqa: B023
                remaining = texts.filter(parsed.is_null()).drop_nulls()
        return parsed

    def _parse_format(self, texts: pl.Series, time_format: str) -> pl.Series:
        try:
            times = texts.str.to_datetime(time_format, time_unit="ms", strict=False, cache=False)
            return _mask_out_of_range(self._to_epoch_ms(times))
        except pl.exceptions.PolarsError:
            raise InputError(
                f"--time-format {time_format!r} is invalid; "
                f"use a pattern such as '%d.%m.%Y %H:%M', or one of {', '.join(UNITS_MS)}."
            ) from None

    def _to_epoch_ms(self, times: pl.Series) -> pl.Series:
        if self.zone != "UTC" and not getattr(times.dtype, "time_zone", None):
            times = times.dt.replace_time_zone(self.zone, ambiguous="earliest", non_existent="null")
        return times.dt.epoch("ms")

    def _is_day_first(self, texts: pl.Series) -> bool:
        if self.day_first is None:
            for block in chain([texts], self.iter_timestamps()):
                parts = block.cast(pl.String).str.extract_groups(DAY_AND_MONTH).struct.unnest()
                day_first, month_first = (
                    (parts[part].cast(pl.Int8, strict=False) > 12).any() for part in ("first", "second")
                )
                # Dates with dots are always day-first.
                if day_first or month_first or (parts["separator"] == ".").any():
                    self.day_first = None if day_first and month_first else not month_first
                    break
        if self.day_first is None:
            example = texts.filter(texts.str.contains(DAY_AND_MONTH))[0][:40]
            raise InputError(
                f"Times such as {example!r} have an ambiguous order of day and month; "
                "pass --day-first or --month-first."
            )
        return self.day_first


def _fill_nulls(parsed: pl.Series, times: pl.Series, fallback: Callable[[pl.Series], pl.Series]) -> pl.Series:
    if parsed.null_count() == times.null_count():
        return parsed
    indices = (parsed.is_null() & times.is_not_null()).arg_true()
    return parsed.scatter(indices, fallback(times.gather(indices)))


def _mask_out_of_range(times: pl.Series, earliest: int = EARLIEST_MS) -> pl.Series:
    return times.set(~times.is_between(earliest, LATEST_MS).fill_null(True), None)


def _is_compact(texts: pl.Series) -> bool:
    """Detect 20240131 and 20240131180000, which as epoch times would be before 1971 or after 2500."""
    return bool(texts.str.contains(r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?$").any())


def _parse_floats(texts: pl.Series) -> pl.Series:
    if len(rounded := texts.filter(texts.str.contains(r"^\s*\d[.,]\d{1,7}[eE]\+?(09|1\d)\s*$"))):
        raise InputError(
            f"The time {rounded[0]} was rounded by a spreadsheet; export the log again with times as text."
        )

    def parse_localized(remaining: pl.Series) -> pl.Series:
        # 12,345 has a decimal comma; a thousands separator must occur at least twice.
        remaining = remaining.str.strip_chars()
        remaining = remaining.str.replace_all(r"\D", "").zip_with(remaining.str.contains(GROUPED), remaining)
        return remaining.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)

    return _fill_nulls(texts.cast(pl.Float64, strict=False), texts, parse_localized).fill_nan(None)


def _is_relative(texts: pl.Series) -> bool:
    """Return whether most values are seconds since the start of the log."""
    numbers = _parse_floats(texts).drop_nulls()
    if (numbers < EARLIEST_MS / 1000).sum() * 2 <= texts.count():
        return False
    if numbers.is_between(30_000, 60_000).all():
        raise InputError(
            f"Times such as {numbers[0]:g} may be seconds or spreadsheet serial dates; "
            "pass --time-format s or --time-format excel."
        )
    return True
