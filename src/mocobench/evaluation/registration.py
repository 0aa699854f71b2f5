"""Rigid registration, so that a sharp image in another pose is not scored as a bad one."""

import numpy as np
import torch
from scipy import ndimage, optimize
from skimage.registration import phase_cross_correlation
from torch import Tensor

from mocobench.tracks.simulated.warps import ExactRigidWarp

PIXELS = (1.0, 1.0)


def register(image: Tensor, reference: Tensor, head: Tensor) -> Tensor:
    """`image` in the pose that best matches `reference` inside the head, or itself if no better."""
    if not image.any():
        return image
    shift = phase_cross_correlation(reference.numpy(), image.numpy(), normalization=None)[0]
    pose = np.array([0.0, *shift])
    for blur in (len(image) / 64, 0.7):
        pair = (ndimage.gaussian_filter(part.numpy(), blur) for part in (image, reference))
        moving, fixed = (torch.from_numpy(part) / reference.max() for part in pair)
        pose += _refine(pose, moving, fixed, head)
    moved = _moved(image, pose).abs()
    return min(image, moved, key=lambda candidate: float((candidate - reference)[head].norm()))


def _moved(image: Tensor, pose: np.ndarray) -> Tensor:
    """Cubic interpolation would misplace it by hundredths of a pixel, which costs 1 dB at 47."""
    return ExactRigidWarp(pose.tolist(), image.shape, PIXELS).forward(image + 0j)


def _refine(start: np.ndarray, moving: Tensor, fixed: Tensor, head: Tensor) -> np.ndarray:
    def residual(change: np.ndarray) -> np.ndarray:
        return (_moved(moving, start + change).real - fixed)[head].double().numpy()

    def jacobian(change: np.ndarray) -> np.ndarray:
        # The step must stand well above float32 rounding.
        return optimize.approx_fprime(change, residual, 0.01)

    return optimize.least_squares(residual, np.zeros(3), jacobian, xtol=1e-3, ftol=1e-4).x
