"""A turbo spin echo scan, in NumPy and SciPy alone: it shares no code with the project's own.

Contrast decays along each echo train, phase follows the anatomy, shots can have phase errors, and
noise is correlated.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

TRAIN_MS = 180


class Recording(NamedTuple):
    kspace: np.ndarray
    """(coil, readout, phase)."""
    reference: np.ndarray
    """The magnitude of a still scan without noise."""
    poses: np.ndarray
    """(line, 3)."""
    phases: np.ndarray
    """(line,)."""


def centred(transform, array):
    axes = (-2, -1)
    return np.fft.fftshift(transform(np.fft.ifftshift(array, axes), norm="ortho"), axes)


def move(image, pose, pixel):
    """Turn by pose[0] degrees and shift by pose[1:] mm, with cubic splines."""
    cos, sin = np.cos(np.radians(pose[0])), np.sin(np.radians(pose[0]))
    back = np.array([[cos, sin], [-sin, cos]])
    centre = np.array(image.shape) // 2
    offset = centre - back @ (centre + pose[1:] / pixel)
    return ndimage.affine_transform(image, back, offset, order=3, mode="nearest")


def acquire(head, pixel, seed, shots=16, coils=8, reach=0.0, shot_phase=0.0, noise=0.006):
    """Line l belongs to shot l mod `shots`.

    A complex `head` keeps its phase, and `coils` may be maps. The head makes four lasting moves
    within `reach` degrees and two thirds as many mm. `shot_phase` is the spread of each shot's
    phase, in radians.
    """
    rng = np.random.default_rng(seed)
    image = head / np.abs(head).max()
    magnitude = np.abs(image)
    if np.isrealobj(head):
        image = image * np.exp(1j * _phase(magnitude, rng))
    maps = _loops(magnitude.shape, coils, rng) if np.isscalar(coils) else coils
    coils = len(maps)
    lines = np.arange(magnitude.shape[1])
    middle, echoes = len(lines) // 2, -(-len(lines) // shots)
    times = (lines // shots + rng.integers(echoes)) % echoes * TRAIN_MS / echoes
    # Two tissues, mixed by brightness, let every pixel decay at a rate of its own.
    fluid = ndimage.gaussian_filter(magnitude, 1) ** 2
    tissues = [(image * (1 - fluid), 110), (image * fluid, 1500)]

    poses = np.zeros((shots, 3))
    for start in np.sort(rng.permutation(np.arange(1, shots))[:4]):
        poses[start:] = reach * rng.uniform(-1, 1, 3) * [1, 2 / 3, 2 / 3]
    poses = (poses - poses[middle % shots])[lines % shots]

    def record(pose):
        return sum(
            centred(np.fft.fft2, maps * move(part, pose, pixel))
            * np.exp((times[middle] - times) / t2)
            for part, t2 in tissues
        )

    still = record(np.zeros(3))
    kspace = still.copy()
    for pose in np.unique(poses[poses.any(1)], axis=0):
        kspace = np.where((poses == pose).all(1), record(pose), kspace)
    phases = rng.normal(0, shot_phase, shots)[lines % shots]
    kspace *= np.exp(1j * phases)
    mixing = np.diag(rng.uniform(0.7, 1.3, coils)) + 0.1 * rng.normal(size=(coils, coils))
    white = rng.normal(size=kspace.shape) + 1j * rng.normal(size=kspace.shape)
    kspace += noise * np.tensordot(mixing, white, 1)
    reference = np.linalg.norm(centred(np.fft.ifft2, still), axis=0)
    return Recording(kspace.astype(np.complex64), reference, poses, phases - phases[middle])


def psnr(magnitude, reference):
    """In dB, over the pixels that hold a tenth of the peak or more."""
    errors = (magnitude - reference)[reference > 0.1 * reference.max()] / reference.max()
    return -10 * np.log10(np.mean(errors**2))


def _phase(magnitude, rng):
    """A smooth part, and one that changes at tissue borders and near air."""
    smooth = ndimage.gaussian_filter(rng.normal(size=magnitude.shape), len(magnitude) / 8)
    tissue = ndimage.gaussian_filter(magnitude, 1)
    return 0.6 * smooth / smooth.std() + 0.8 * tissue + ndimage.gaussian_filter(magnitude, 6)


def _loops(shape, coils, rng):
    """Gaussian sensitivities around the head, with a root-sum-of-squares of 1."""
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")
    angles = 2 * np.pi * (np.arange(coils) + rng.random()) / coils
    distances = np.abs(rows + 1j * columns - 1.1 * np.exp(1j * angles)[:, None, None])
    maps = np.exp(-(distances**2) / 1.5 + 1j * (1.5 * distances + angles[:, None, None]))
    return maps / np.linalg.norm(maps, axis=0)
