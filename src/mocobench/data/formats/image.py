"""Magnitude volumes, turned upright from whatever orientation they are stored in."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from nibabel import affines, orientations

from mocobench.data.formats.volume import Volume, check_size
from mocobench.data.settings import PhaseAxis
from mocobench.errors import UserError

# Where the slices, rows and columns lead in the sagittal, coronal and axial views of radiologists.
_VIEWS = (("L", "I", "P"), ("A", "I", "L"), ("S", "P", "L"))
_THICK_SLICE_RATIO = 1.5


class ImageVolume(Volume):
    is_placed: bool = True
    """False if the file does not say how the slices lie, so that `affine` gives only sizes."""

    def __init__(
        self,
        stored_shape: Sequence[int],
        affine: np.ndarray,
        phase_axis: PhaseAxis | None,
        stored_phase_axis: int | None,
        slice_axis: int | None = None,
    ) -> None:
        """`affine` maps the three stored indices to RAS coordinates in mm."""
        self.affine = affine
        stored = orientations.io_orientation(affine)
        if np.isnan(stored).any():
            raise UserError("Its header gives no valid orientation or voxel size. Export it again.")
        sizes = affines.voxel_sizes(affine)
        if slice_axis is None:
            slice_axis = _find_slice_axis(stored_shape, sizes, stored)
        self.slice_axis = slice_axis

        through, down, across = _VIEWS[int(stored[slice_axis, 0])]
        if phase_axis is None and stored_phase_axis is not None:
            runs_down = stored[stored_phase_axis, 0] == orientations.axcodes2ornt([down])[0, 0]
            phase_axis = "vertical" if runs_down else "horizontal"
        if phase_axis == "vertical":
            down, across = across, down
        self._turn = orientations.ornt_transform(
            stored, orientations.axcodes2ornt((through, down, across))
        )
        self.descending = bool(self._turn[slice_axis, 1] < 0)
        self._turn[slice_axis, 1] = 1  # Slices keep the numbers that they have in the file.

        order = np.argsort(self._turn[:, 0])
        self.slices, rows, columns = (stored_shape[axis] for axis in order)
        self._stored_shape = tuple(stored_shape)
        self.shape = (rows, columns)
        check_size(self.slices, self.shape)
        self.step, height, width = sizes[order].tolist()
        self.spacing = (height, width)

    @property
    def upright_affine(self) -> np.ndarray:
        """Maps the (slice, readout, phase) of what `read` gives to mm."""
        stored = self.affine if self.is_placed else np.diag([*affines.voxel_sizes(self.affine), 1])
        return stored @ orientations.inv_ornt_aff(self._turn, self._stored_shape)

    @abstractmethod
    def read_stored(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        """Each slice as stored, with a slice axis of length 1."""

    def read(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for stored in self.read_stored(indices):
            yield orientations.apply_orientation(stored, self._turn)[0].astype(
                np.float32, order="C"
            )

    def as_stored(self, images: np.ndarray) -> np.ndarray:
        """Turn (slice, readout, phase) back to the axes that `affine` describes."""
        order = np.argsort(self._turn[:, 0])
        return orientations.apply_orientation(images, np.c_[order, self._turn[order, 1]])


def _find_slice_axis(shape: Sequence[int], sizes: np.ndarray, stored: np.ndarray) -> int:
    """The acquired slices of a 2D scan, and axial ones of a 3D scan."""
    if sizes.max() > _THICK_SLICE_RATIO * np.median(sizes) and min(shape) > 1:
        return int(sizes.argmax())
    if min(shape) * 4 < np.median(shape):
        return int(np.argmin(shape))
    return int(stored[:, 0].argmax())
