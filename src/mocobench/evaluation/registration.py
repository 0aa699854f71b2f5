"""Rigid registration in the plane, so that a sharp image in another pose is not scored as bad."""

import numpy as np
import torch
from scipy import ndimage, optimize
from skimage.registration import phase_cross_correlation
from torch import Tensor

from mocobench.tracks.simulated.warps import ExactRigidWarp

PIXELS = (1.0, 1.0)
# A method that turns or shifts the head by more degrees or pixels than this has moved it.
LEAST_MOVE = 0.2


def register(image: Tensor, reference: Tensor, head: Tensor) -> Tensor:
    """`image` in the pose that best matches `reference` inside the head, or itself if no better."""
    if not image.any():
        return image
    there = moved(image, find_pose(image, reference, head)).abs()
    return min(image, there, key=lambda candidate: float((candidate - reference)[head].norm()))


def pose_to_follow(
    result: Tensor, uncorrected: Tensor, reference: Tensor, head: Tensor
) -> np.ndarray | None:
    """Where a real pair's reference must go, if the method has moved the head."""
    if not result[head].any():
        return None
    result = result * (uncorrected.norm() / result.norm())
    if abs(_first_order_pose(uncorrected, result, head)).max() <= LEAST_MOVE:
        return None
    pose = find_pose(reference, result, head)
    before, after = ((each - result)[head].norm() for each in (reference, moved(reference, pose)))
    return pose if after < before else None


def find_pose(image: Tensor, target: Tensor, head: Tensor) -> np.ndarray:
    """The turn and the shift in pixels that bring `image` onto `target`."""
    shift = phase_cross_correlation(target.numpy(), image.numpy(), normalization=None)[0]
    pose = np.array([0.0, *shift])
    for blur in (len(image) / 64, 0.7):
        pair = (ndimage.gaussian_filter(part.numpy(), blur) for part in (image, target))
        moving, fixed = (torch.from_numpy(part) / target.max() for part in pair)
        pose += _refine(pose, moving, fixed, head)
    return pose


def moved(image: Tensor, pose: np.ndarray) -> Tensor:
    """Cubic interpolation would misplace it by hundredths of a pixel, which costs 1 dB at 47."""
    return ExactRigidWarp(pose.tolist(), image.shape, PIXELS).forward(image + 0j)


def _first_order_pose(image: Tensor, target: Tensor, head: Tensor) -> np.ndarray:
    """Exact for small moves alone, which is enough to tell whether there is one."""
    image, target = (ndimage.gaussian_filter(part.numpy(), 2) for part in (image, target))
    down, across = np.gradient((image + target) / 2)
    rows, columns = np.indices(down.shape) - np.reshape(down.shape, (2, 1, 1)) // 2
    slopes = np.stack([np.radians(rows * across - columns * down), down, across])
    return np.linalg.lstsq(slopes[:, head].T, (image - target)[head])[0]


def _refine(start: np.ndarray, moving: Tensor, fixed: Tensor, head: Tensor) -> np.ndarray:
    def residual(change: np.ndarray) -> np.ndarray:
        return (moved(moving, start + change).real - fixed)[head].double().numpy()

    def jacobian(change: np.ndarray) -> np.ndarray:
        # The step must stand well above float32 rounding.
        return optimize.approx_fprime(change, residual, 0.01)

    return optimize.least_squares(residual, np.zeros(3), jacobian, xtol=1e-3, ftol=1e-4).x
