"""The magnitudes of any scan as a volume in space, so that two scans can be compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from nibabel import affines

from mocobench.core.scan import Scan
from mocobench.data.formats.image import ImageVolume
from mocobench.data.formats.raw import RawVolume
from mocobench.data.user_scan import UserScan


@dataclass(frozen=True)
class Stack:
    read: Callable[[Sequence[int]], np.ndarray]
    """(slice, readout, phase), of the slices with these numbers."""
    shape: tuple[int, ...]
    affine: np.ndarray
    """Maps (slice, readout, phase) to mm. If the file does not say where, it gives only sizes."""

    @classmethod
    def of(cls, scans: UserScan, as_shown: bool = False) -> Stack:
        """Raw data is as methods get it, or else `as_shown` in what `mocobench correct` writes."""
        volume = scans.volume
        if isinstance(volume, ImageVolume):
            return cls(
                lambda numbers: np.stack(list(volume.read_finite(numbers))).clip(0),
                (volume.slices, *volume.shape),
                volume.upright_affine,
            )
        assert isinstance(volume, RawVolume)
        rows, columns = volume.shown(0), volume.shown(1) if as_shown else slice(0, volume.shape[1])
        placed = volume.affine
        if placed is None:  # As in a NIfTI file that is written from it.
            placed = np.diag([*volume.spacing, volume.step, 1])[[1, 0, 2, 3]]
        to_stored = affines.from_matvec(np.eye(3)[[1, 2, 0]], [rows.start, columns.start, 0])
        shape = (volume.slices, rows.stop - rows.start, columns.stop - columns.start)
        return cls(partial(_reconstruct, scans, as_shown), shape, placed @ to_stored)

    @classmethod
    def holding(cls, voxels: np.ndarray, affine: np.ndarray) -> Stack:
        return cls(lambda numbers: voxels[list(numbers)], voxels.shape, affine)

    @property
    def spacing(self) -> np.ndarray:
        """In mm: between slices, then along readout and phase."""
        return affines.voxel_sizes(self.affine)

    def voxels(self) -> np.ndarray:
        return self.read(range(self.shape[0]))

    def loaded(self) -> Stack:
        """For reading many times."""
        return self.holding(self.voxels(), self.affine)


def _reconstruct(scans: UserScan, as_shown: bool, numbers: Sequence[int]) -> np.ndarray:
    images = ((number, _magnitudes(scans[number])) for number in numbers)
    return np.stack([scans.as_shown(n, image) if as_shown else image for n, image in images])


def _magnitudes(scan: Scan) -> np.ndarray:
    return (scan.image() if scan.measured.any() else scan.kspace[0]).abs().numpy()
