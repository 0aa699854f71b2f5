"""People scanned twice. A head is a formula, so any pose of it is exact, with none of our code."""

import numpy as np
from scipy.spatial.transform import Rotation

from tests.scan_files import to_images, to_kspace, write_nifti

SHAPE, SPACING = (8, 96, 96), (4.0, 2.0, 2.0)


def head(person, degrees=(0, 0, 0), mm=(0, 0, 0), shape=SHAPE, spacing=SPACING):
    """(slice, row, column). The voxel at r mm from the middle shows the head at turn(r) + mm."""
    axes = [(np.arange(n) - (n - 1) / 2) * step for n, step in zip(shape, spacing, strict=True)]
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), -1)
    places = grid @ Rotation.from_euler("xyz", degrees, degrees=True).as_matrix().T + mm
    random = np.random.default_rng(person)
    waves = random.normal(0, 0.2, (24, 3)) * [0.6, 1, 1]
    texture = np.sin(places @ waves.T + random.uniform(0, 7, 24)).sum(-1)
    radius = np.linalg.norm(places / [70, 78, 64], axis=-1)
    return ((0.6 + 0.3 * np.tanh(texture / 4)) * (1 + np.tanh(20 * (1 - radius))) / 2).astype("f4")


def ghosted(person, severity=1.0, **pose):
    """Every third outer line of k-space was acquired a few mm away."""
    kspace = to_kspace(head(person, **pose))
    lines = np.arange(kspace.shape[-1]) - kspace.shape[-1] // 2
    moved = (lines % 3 == 0) & (abs(lines) > 3)
    kspace *= np.exp(1j * moved * severity * np.sin(lines))
    return np.abs(to_images(kspace)).astype("f4")


def write_scan(path, images, **options):
    return write_nifti(path, images, SPACING[1:], SPACING[0], **options)


def write_pairs(folder, people=4, first=0):
    """As MR-ART names them. The moving scan is brighter, and lies elsewhere."""
    for person in range(first, first + people):
        name = f"sub-{person}/anat/sub-{person}_acq-{{}}_T1w.nii.gz"
        write_scan(folder / name.format("standard"), head(person))
        moving = ghosted(person, 0.5 + person / 4, degrees=(3, 0, 0), mm=(0, 4, -3))
        write_scan(folder / name.format("headmotion1"), 50 * moving)
    return folder
