"""A still scan on the pixels of a moving one, slice by slice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from nibabel import affines
from numpy.typing import ArrayLike
from scipy import ndimage

from mocobench.data.head import head_mask
from mocobench.data.stack import Stack

# Lower orders would blur the reference, and so favour methods that blur.
SPLINE_ORDER = 5
# A spline hardly feels voxels that are further away than this.
SPLINE_REACH = 6
# A slice is scored if this share of the moving head lies in the still one too,
LEAST_SHARED = 0.5
# and that is this many mm², which the crown of a head is not.
LEAST_AREA = 2000


def as_spline(still: Stack) -> Stack:
    """Its coefficients, which spare `resample` most of its work on each of many slices."""
    coefficients = ndimage.spline_filter(still.voxels(), SPLINE_ORDER, np.float32, "reflect")
    return Stack.holding(coefficients, still.affine)


def resample(
    still: Stack,
    to_still: ArrayLike,
    number: int,
    shape: tuple[int, ...],
    order: int = SPLINE_ORDER,
    is_spline: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """The still scan at one slice of the moving one, and flags for the pixels that it covers."""
    pixels = np.moveaxis(np.indices((1, *shape))[:, 0], 0, -1) + np.array([number, 0, 0])
    places = np.moveaxis(affines.apply_affine(to_still, pixels), -1, 0)
    last = np.reshape(still.shape, (3, 1, 1)) - 1
    covered = ((places > -0.5) & (places < last + 0.5)).all(axis=0)
    image = np.zeros(shape, np.float32)
    if covered.any():
        places = places.clip(0, last)[:, covered]
        first = max(0, int(places[0].min()) - SPLINE_REACH)
        voxels = still.read(range(first, min(still.shape[0], int(places[0].max()) + SPLINE_REACH)))
        places[0] -= first
        image[covered] = ndimage.map_coordinates(
            voxels, places, order=order, mode="reflect", prefilter=not is_spline
        )
    return image.clip(0), covered


@dataclass(frozen=True)
class PairedSlice:
    """Magnitudes and flags (readout, phase), all on the moving scan's pixels."""

    moving: np.ndarray
    still: np.ndarray
    covered: np.ndarray
    """Where the still scan reaches."""
    spacing: tuple[float, ...]

    @cached_property
    def _heads(self) -> list[np.ndarray]:
        return [head_mask(torch.from_numpy(x)).numpy() for x in (self.moving, self.still)]

    @property
    def head(self) -> np.ndarray:
        """What lies in the head in both scans, which may be cut or defaced differently."""
        return np.logical_and(*self._heads) & self.covered

    @property
    def background(self) -> np.ndarray:
        return ~np.logical_or(*self._heads) & self.covered

    @property
    def can_be_scored(self) -> bool:
        if not (self.moving.any() and self.still.any()):
            return False
        least = max(LEAST_SHARED * self._heads[0].sum(), LEAST_AREA / np.prod(self.spacing))
        return bool(self.head.sum() >= least)

    @property
    def reference(self) -> np.ndarray:
        """The still image, as bright as the moving one."""
        return self.still * (self.moving[self.head].mean() / self.still[self.head].mean())
