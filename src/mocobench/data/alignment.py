"""Rigid registration of two scans of one head, in 3D, by SimpleITK."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from nibabel import affines
from scipy import ndimage
from scipy.spatial.transform import Rotation

from mocobench.data.stack import Stack
from mocobench.errors import UserError

# The voxel size of each level in mm, where the scan's own is not larger.
LEVELS = (6.0, 2.0, 1.0)
MOST_SAMPLES = 100_000
# A turn counts by how far it moves a point at this many mm from the middle of the head.
RADIUS = 60.0
# Below this share of a scan's brightest, a voxel is air or was cut away by defacing.
DARK = 0.1
# Fine detail correlates by over 0.8 in two scans of one head, and by up to 0.4 in two heads.
LEAST_LIKENESS, SURE_LIKENESS = 0.1, 0.5


@dataclass(frozen=True)
class Alignment:
    to_still: list[list[float]]
    """An affine map from the moving scan's (slice, readout, phase) to the still scan's."""
    degrees: float
    mm: float
    """How far the head has turned, and its middle has moved, against the files' geometry."""
    likeness: float
    """The correlation of the two scans' fine detail, once aligned."""

    @property
    def is_doubtful(self) -> bool:
        return self.likeness < SURE_LIKENESS


def align(moving: Stack, still: Stack, same_contrast: bool = True) -> Alignment:
    """The move that gives the two scans the most mutual information."""
    images = _as_image(moving), _as_image(still)
    coarse, medium, fine = ([_shrunk(image, size) for image in images] for size in LEVELS)
    middle, still_middle = map(_centre_of_mass, coarse)
    # The files' geometry may be right, or the person may have been placed anew.
    shifts = (np.zeros(3), still_middle - middle)
    poses = [sitk.Euler3DTransform(middle, 0, 0, 0, shift) for shift in shifts]
    likeness, pose = max(
        ((_fit([coarse, medium], pose, same_contrast), pose) for pose in poses),
        key=lambda fit: fit[0],
    )
    if not likeness >= LEAST_LIKENESS:
        raise UserError(
            "Registration finds no common anatomy in them. Give two scans of one person, in the "
            "same contrast, that overlap."
        )
    _refine(fine, pose, LEVELS[-1])
    turn, shift = np.reshape(pose.GetMatrix(), (3, 3)), np.array(pose.GetTranslation())
    move = affines.from_matvec(turn, middle + shift - turn @ middle)
    return Alignment(
        (np.linalg.inv(still.affine) @ move @ moving.affine).tolist(),
        float(np.degrees(Rotation.from_matrix(turn).magnitude())),
        float(np.linalg.norm(shift)),
        likeness,
    )


def _as_image(stack: Stack) -> sitk.Image:
    """SimpleITK counts an array's axes from the last."""
    voxels = stack.voxels()
    sample = voxels.ravel()[:: max(1, voxels.size // MOST_SAMPLES) | 1]
    brightest = np.float32(np.percentile(sample[sample > 0], 99))
    image = sitk.GetImageFromArray(np.minimum(voxels / brightest, 1, dtype=np.float32))
    image.SetSpacing(stack.spacing[::-1])
    image.SetOrigin(stack.affine[:3, 3])
    image.SetDirection((stack.affine[:3, :3] / stack.spacing)[:, ::-1].ravel())
    return image


def _shrunk(image: sitk.Image, size: float) -> sitk.Image:
    """Smoothed too, or the noise that interpolation removes would pull the fit off the grid."""
    steps = np.round(size / np.array(image.GetSpacing())).clip(1, image.GetSize())
    image = sitk.BinShrink(image, steps.astype(int).tolist())
    widths = 0.7 * np.minimum(1, size / np.array(image.GetSpacing()[::-1]))
    voxels = ndimage.gaussian_filter(sitk.GetArrayViewFromImage(image), widths, truncate=3)
    smooth = sitk.GetImageFromArray(voxels)
    smooth.CopyInformation(image)
    return smooth


def _centre_of_mass(image: sitk.Image) -> np.ndarray:
    index = ndimage.center_of_mass(sitk.GetArrayViewFromImage(image) ** 2)
    return np.array(image.TransformContinuousIndexToPhysicalPoint(index[::-1]))


def _fit(levels: list[list[sitk.Image]], pose: sitk.Euler3DTransform, same_contrast: bool) -> float:
    """Refine `pose` on each level, and give the likeness on the last."""
    with suppress(RuntimeError):  # From this start, the scans do not overlap.
        for images, size in zip(levels, LEVELS, strict=False):
            _refine(images, pose, size)
        return _likeness(levels[-1], pose, same_contrast)
    return 0


def _refine(images: list[sitk.Image], pose: sitk.Euler3DTransform, size: float) -> None:
    method, head = sitk.ImageRegistrationMethod(), images[0] > DARK
    method.SetNumberOfWorkUnits(1)  # Or rounding would depend on the number of cores.
    # A neck that has bent sways this less than it would a correlation.
    method.SetMetricAsMattesMutualInformation(32)
    method.SetMetricFixedMask(head)
    method.SetMetricSamplingStrategy(method.RANDOM)
    share = MOST_SAMPLES / np.count_nonzero(sitk.GetArrayViewFromImage(head))
    method.SetMetricSamplingPercentage(min(1, share), seed=1)
    method.SetMetricUseFixedImageGradientFilter(False)
    method.SetMetricUseMovingImageGradientFilter(False)
    method.SetOptimizerAsRegularStepGradientDescent(
        size / 2, size / 100, 200, gradientMagnitudeTolerance=1e-12
    )
    method.SetOptimizerScales([RADIUS**2] * 3 + [1] * 3)
    method.SetInitialTransform(pose, inPlace=True)
    method.Execute(*images)


def _likeness(images: list[sitk.Image], pose: sitk.Euler3DTransform, same_contrast: bool) -> float:
    moving, still = images
    moved = sitk.Resample(still, moving, pose, defaultPixelValue=0)
    pair = np.stack([sitk.GetArrayFromImage(image) for image in (moving, moved)])
    # Away from the scalp, whose outline any two heads share.
    inside = ndimage.minimum_filter((pair > DARK).all(0), (1, 5, 5))
    if inside.sum() < DARK * (pair[0] > DARK).sum():
        return 0
    detail = pair - ndimage.gaussian_filter(pair, (0, 0, 1.5, 1.5))
    # Two contrasts have their edges in the same places, but of either sign.
    return float(np.corrcoef((detail if same_contrast else abs(detail))[:, inside])[0, 1])
