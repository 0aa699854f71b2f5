"""The patient's coordinates: LPS in scanners' files, and RAS in NIfTI."""

import numpy as np


def normal_of(axes: np.ndarray) -> np.ndarray:
    """Across the plane of two directions, towards the left, the back or the top of the head."""
    normal = np.cross(*axes)
    return normal * np.sign(normal[np.abs(normal).argmax()])


def ras_affine(pixel: np.ndarray, step: np.ndarray, corner: np.ndarray) -> np.ndarray:
    """From the LPS vectors of a pixel's sides (3, 2), to the next slice, and to the first voxel."""
    affine = np.vstack([np.column_stack([pixel, step, corner]), [0, 0, 0, 1]])
    return np.diag([-1.0, -1.0, 1.0, 1.0]) @ affine
