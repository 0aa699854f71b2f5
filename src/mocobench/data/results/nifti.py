"""A result as NIfTI, in the place where its scan lies."""

import nibabel
import numpy as np
from nibabel import affines

from mocobench.data.formats.image import ImageVolume
from mocobench.data.formats.nifti import NiftiVolume
from mocobench.data.formats.raw import RawVolume
from mocobench.data.formats.volume import Volume

GEOMETRY = (
    *("dim", "dim_info", "pixdim", "xyzt_units", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)


def as_nifti(volume: Volume, magnitudes: np.ndarray) -> nibabel.Nifti1Image:
    """From (slice, readout, phase), without oversampling."""
    if isinstance(volume, NiftiVolume):
        source = volume.image
        voxels = volume.as_stored(magnitudes).reshape(source.shape)
        # Text fields and extensions can name the patient, so only the geometry is copied.
        geometry = type(source.header)()
        for field in GEOMETRY:
            geometry[field] = source.header[field]
        return type(source)(voxels, source.affine, geometry, dtype=np.float32)
    if isinstance(volume, RawVolume):
        return _from_raw(volume, magnitudes)
    assert isinstance(volume, ImageVolume)
    affine = volume.affine if volume.is_placed else None
    return _image(volume.as_stored(magnitudes), affine, tuple(affines.voxel_sizes(volume.affine)))


def _from_raw(volume: RawVolume, magnitudes: np.ndarray) -> nibabel.Nifti1Image:
    """The axes are (phase, readout, slice), and a fourth for contrasts and repetitions."""
    if volume.stacks > 1:
        magnitudes = magnitudes.reshape(volume.stacks, -1, *magnitudes.shape[1:])
    affine = None
    if volume.affine is not None:
        corner = [volume.shown(0).start, volume.shown(1).start, 0]
        affine = volume.affine @ affines.from_matvec(np.eye(3)[[1, 0, 2]], corner)
    image = _image(magnitudes.T, affine, (*volume.spacing[::-1], volume.step))
    image.header.set_dim_info(freq=1, phase=0, slice=2)
    return image


def _image(
    voxels: np.ndarray, affine: np.ndarray | None, sizes: tuple[float, ...]
) -> nibabel.Nifti1Image:
    """Without an affine, it has voxel sizes and claims no orientation."""
    image = nibabel.Nifti1Image(voxels, None)
    image.header.set_zooms((*sizes, 1)[: voxels.ndim])
    image.header.set_xyzt_units("mm")
    if affine is not None:
        image.set_qform(affine, "scanner")
        image.set_sform(affine, "scanner")
    return image
