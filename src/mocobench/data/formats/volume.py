"""What every reader gives: a stack of slices, of which only the header has been read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from mocobench.errors import UserError

MAX_MATRIX = 1024
MAX_SLICES = 1024
MAX_COILS = 128
MIN_MATRIX = 32
MAX_SAMPLES = 2**26


class NotAScan(UserError):
    """A sound file of another sort, such as a time series. A folder may hold these."""


class Volume(ABC):
    """Slices are numbered as stored. Faults are raised without the file's name.

    No file is kept open, and several threads may read at once.
    """

    format: str
    """Its name in a report."""
    slices: int
    shape: tuple[int, int]
    """(readout, phase) as stored."""
    spacing: tuple[float, float]
    """Pixel size in mm along readout and phase."""
    step: float
    """Distance in mm between slices."""
    descending: bool = False
    """Whether the top slice is stored first."""
    subject: str = ""
    """The identifier in the header, if it has one."""
    patient_name: str = ""
    birth_date: str = ""
    contrast: str

    @abstractmethod
    def read(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        """Each slice: float32 (readout, phase), or complex64 k-space (coil, readout, phase)."""

    def read_finite(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for index, values in zip(indices, self.read(indices), strict=True):
            if not np.isfinite(values).all():
                raise UserError(f"Slice {index} holds NaN or infinite values. Export it again.")
            yield values

    def read_all(self) -> Iterator[np.ndarray]:
        """Every slice, with every check of the file that its format allows."""
        return self.read_finite(range(self.slices))


def check_size(slices: int, plane: Sequence[int], coils: int = 1, oversampling: int = 1) -> None:
    """Refuse from the header alone what would take too long or too much memory."""
    size = " × ".join(map(str, plane))
    if plane[0] > MAX_MATRIX * oversampling or plane[1] > MAX_MATRIX:
        raise UserError(f"Its {size} matrix is past the limit of {MAX_MATRIX}. Downsample it.")
    if min(plane) < MIN_MATRIX:
        raise UserError(f"Its {size} matrix is below the limit of {MIN_MATRIX}. Use a finer scan.")
    if not (0 < slices <= MAX_SLICES and 0 < coils <= MAX_COILS):
        raise UserError(
            f"It has {slices} slices and {coils} coils, but the limits are 1 to {MAX_SLICES} "
            f"and 1 to {MAX_COILS}. Split it, or compress its coils."
        )
    if coils * plane[0] * plane[1] > MAX_SAMPLES:
        raise UserError(
            f"With {coils} coils of {size}, a slice is past the limit of {MAX_SAMPLES:,} samples. "
            "Compress its coils, or remove its readout oversampling."
        )
