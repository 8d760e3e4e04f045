"""NumPy arrays that grow with their contents, so that a publisher with few views needs little memory."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T", bound=np.generic)


def grow_array(array: NDArray[T], shape: tuple[int, ...]) -> NDArray[T]:
    """Return a copy of `array` that is padded with zeros to `shape`."""
    grown = np.zeros(shape, array.dtype)
    grown[tuple(map(slice, array.shape))] = array
    return grown


def grow_rows(array: NDArray[T], max_row_count: int) -> NDArray[T]:
    """Return a zero-padded copy of `array` with twice the rows: at least 1, and at most `max_row_count`."""
    return grow_array(array, (min(2 * len(array) or 1, max_row_count), *array.shape[1:]))
