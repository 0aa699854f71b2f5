"""Telling slices of a head from slices of air."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

# Averaging over blocks removes most of the variance of noise, and little of that of a head.
LEAST_STRUCTURE = 0.3
# Ghosts give air some structure too, but far below the brightest slice.
BRIGHT = 0.1
# A neck at the end of the coil is as faint as that, but stands well clear of its own background.
FAINT_PEAK = 0.03
CLEAR_OF_BACKGROUND = 10


class _Levels(NamedTuple):
    """Of a slice's blocks, above the darkest."""

    bright: float
    peak: float
    is_clear: bool


def slices_with_anatomy(images: Iterable[np.ndarray]) -> set[int]:
    """Of all the magnitude slices of a volume, those that hold more than air."""
    slices = list(map(_levels, images))
    top = max(levels.bright for levels in slices)
    return {
        index
        for index, (bright, peak, is_clear) in enumerate(slices)
        if bright > BRIGHT * top or (is_clear and peak > FAINT_PEAK * top)
    }


def _levels(image: np.ndarray) -> _Levels:
    size = max(4, min(image.shape) // 32)
    rows, columns = (length // size for length in image.shape)
    image = image[: rows * size, : columns * size].astype(float)
    blocks = image.reshape(rows, size, columns, size).mean(axis=(1, 3))
    if blocks.var() <= LEAST_STRUCTURE * image.var():
        return _Levels(0, 0, False)
    darkest, median, bright, peak = np.percentile(blocks, [0, 50, 98, 100])
    return _Levels(bright - darkest, peak - darkest, bright > CLEAR_OF_BACKGROUND * abs(median))
