"""NIfTI volumes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import cast

import nibabel
import numpy as np
from nibabel.filename_parser import splitext_addext
from nibabel.openers import ImageOpener

from mocobench.data.anatomy import check_image_type
from mocobench.data.formats.image import ImageVolume
from mocobench.data.formats.volume import NotAScan
from mocobench.data.naming import contrast_in
from mocobench.data.settings import PhaseAxis
from mocobench.errors import UserError

SAME_PLACE_MM = 0.01
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}


class NiftiVolume(ImageVolume):
    format = "NIfTI"

    def __init__(self, path: Path, phase_axis: PhaseAxis | None = None) -> None:
        self.image = cast(nibabel.Nifti1Image, nibabel.load(path, mmap=False))
        header, shape = self.image.header, self.image.shape
        if len(shape) < 2 or max(shape[3:], default=1) > 1 or header.get_data_dtype().names:
            raise NotAScan(f"It holds a series or colours {shape}, not one anatomical volume.")
        _check_sidecar(Path(f"{splitext_addext(path)[0]}.json"))
        shape = (*shape, 1)[:3]
        self._voxels = self.image.dataobj.reshape(shape)  # type: ignore[attr-defined]
        unit = _MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)
        affine = np.diag([unit, unit, unit, 1]) @ header.get_best_affine()
        super().__init__(shape, affine, phase_axis, header.get_dim_info()[1])
        self.is_placed = bool(header["sform_code"] or header["qform_code"])
        self.contrast = contrast_in(path.name, path.parent.name)

    def with_voxels_of(self, path: Path) -> NiftiVolume:
        """Another file on the same voxels, turned and sliced as this one is."""
        other, turned = NiftiVolume(path), copy(self)
        is_alike = np.allclose(other.affine, self.affine, atol=SAME_PLACE_MM)
        if other._voxels.shape != self._voxels.shape or not is_alike:
            raise UserError("It does not lie on the scan's voxels. Resample it to them.")
        turned.image, turned._voxels = other.image, other._voxels
        return turned

    def read_all(self) -> Iterator[np.ndarray]:
        # gzip compares its checksum only at the very end, which reading voxels never reaches.
        with ImageOpener(str(self.image.get_filename())) as file:
            while file.read(2**20):
                pass
        return super().read_all()

    def read_stored(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        # One read of the whole span, because a compressed file can only be read from its start.
        first = min(indices)
        span = self._voxels[(slice(None),) * self.slice_axis + (slice(first, max(indices) + 1),)]
        if np.iscomplexobj(span):
            span = np.abs(span)
        for index in indices:
            yield span[
                (slice(None),) * self.slice_axis + (slice(index - first, index - first + 1),)
            ]


def _check_sidecar(path: Path) -> None:
    """dcm2niix keeps the DICOM ImageType in a file beside the image."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        check_image_type(json.loads(path.read_bytes())["ImageType"])
