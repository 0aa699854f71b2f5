"""What every reader of raw k-space gives."""

from collections.abc import Iterator

import numpy as np

from mocobench.data.formats.kspace_checks import checked
from mocobench.data.formats.volume import Volume

USUAL_STEP = 5.0


class RawVolume(Volume):
    shape: tuple[int, int]
    """(readout, phase) as stored, with any oversampling."""
    recon_shape: tuple[int, int]
    """The part of the image that the scanner would show."""
    upside_down: bool = False
    """Whether the back of the head, or its base, is in the first row."""
    transposed: bool = False
    """Whether the file has the phase axis before the readout axis."""
    stacks: int = 1
    """How many contrasts or repetitions follow one another among the slices."""
    echo_train: int = 0
    """The lines in each shot, if the header says."""
    times: list[np.ndarray] | None = None
    """When each slice's lines (phase,) came, in any unit, or NaN. None if the file does not say."""
    whitening: np.ndarray | None = None
    """(coil, coil): what the coils were multiplied by, to make their noise white."""
    affine: np.ndarray | None = None
    """Maps (readout, phase, slice) in `shape` to RAS coordinates in mm, if the file says."""

    def read_all(self) -> Iterator[np.ndarray]:
        return checked(super().read_all(), self.shape[0] / self.recon_shape[0])

    def shown(self, axis: int) -> slice:
        """fastMRI's centre crop, so that results line up with its `reconstruction_rss`."""
        start = (self.shape[axis] - self.recon_shape[axis]) // 2
        return slice(start, start + self.recon_shape[axis])
