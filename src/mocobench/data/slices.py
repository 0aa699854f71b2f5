"""A prepared, motion-free slice: what the data stage hands to the simulation."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mocobench.core.store import read_record, write_record
from mocobench.seeds import array_digest, digest


@dataclass(frozen=True)
class Slice:
    """Images are complex64, end in the axes (readout, phase), and share one scale."""

    name: str
    """Unique in its data set, and free of patient identifiers."""
    subject: str
    """A pseudonym."""
    contrast: str
    image: np.ndarray
    """The coils combined, with a peak magnitude of 1."""
    spacing: tuple[float, float]
    """Pixel size in mm."""
    measured: np.ndarray
    """(phase,): False where a line of k-space is only zero padding."""
    synthesised: bool
    """Made from a magnitude image: the phase is invented, and noise is still to be added."""
    coil_images: np.ndarray | None = None
    """(coil, readout, phase), for multi-coil raw data."""
    slab: np.ndarray | None = None
    """(slice, readout, phase): an odd number of parallel slices, with `image` in the middle."""
    slab_step: float = 0.0
    """Distance in mm between the slices of the slab."""
    identity: str = ""
    """A digest of its source and of how it was prepared. Left out, one of its arrays as given."""
    lesions: np.ndarray | None = None
    """Flags on the pixels of `image`, where they are known."""
    fold: int = 0
    other_contrast: np.ndarray | None = None
    """Magnitudes of the same head on the pixels of `image`."""

    def __post_init__(self) -> None:
        if not self.identity:
            arrays = (self.image, self.measured, self.coil_images, self.slab)
            contents = [array_digest(array) for array in arrays if array is not None]
            spacing = [float(step) for step in self.spacing]
            object.__setattr__(self, "identity", digest(contents, spacing, self.synthesised))

    def save(self, path: Path) -> None:
        write_record(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Slice:
        fields = read_record(path)
        fields["spacing"] = tuple(fields["spacing"])
        return cls(**fields)
