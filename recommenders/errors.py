"""The exception for invalid user input, and helpers that quote values in its message."""

import reprlib


class InputError(ValueError):
    """Invalid input. The message names the cause and the fix, and is shown to the user verbatim."""


class _BoundedRepr(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 2
        self.maxstring = self.maxother = 60

    def repr_int(self, x: int, level: int) -> str:
        # The built-in `repr` raises ValueError for an integer of more than 4,300 digits.
        return repr(x) if x.bit_length() <= 128 else f"an integer of {x.bit_length():,} bits"


def truncate_text(text: str, max_length: int) -> str:
    """Replace the middle of `text` with an ellipsis if it is longer than `max_length`."""
    end_length = (max_length - 3) // 2
    return text if len(text) <= max_length else f"{text[:end_length]}...{text[-end_length:]}"


def format_value(value: object) -> str:
    """Return a short, escaped `repr` for an error message, whatever the size or depth of `value`."""
    return truncate_text(_BoundedRepr().repr(value), 60)
