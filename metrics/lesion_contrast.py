"""The share of the lesions' contrast with their surroundings that the result keeps."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage
from torch import Tensor

from mocobench import Skip

TITLE = "Lesion contrast"
PERCENT = True

# A lesion is judged against the tissue within this many mm, and at least its next pixels.
SURROUNDINGS = 3.0


def score(
    whole: Tensor,
    whole_reference: Tensor,
    head: Tensor,
    labels: Mapping[str, Tensor],
    spacing: tuple[float, ...],
    blank: Tensor,
) -> float:
    if "lesions" not in labels or not (inside := labels["lesions"].bool() & head).any():
        raise Skip("the case has no lesion")
    lesions, count = ndimage.label(inside, np.ones((3, 3)))
    distances, nearest = ndimage.distance_transform_edt(lesions == 0, spacing, return_indices=True)
    is_around = (distances > 0) & (distances <= max(SURROUNDINGS, *spacing)) & head.numpy()
    rings = lesions[tuple(nearest)] * is_around
    numbers = np.intersect1d(rings, np.arange(1, count + 1))

    def contrasts(image: Tensor) -> np.ndarray:
        values = (image / image[head].mean()).numpy()
        return ndimage.mean(values, lesions, numbers) - ndimage.mean(values, rings, numbers)

    if not (true := contrasts(whole_reference)).any():
        raise Skip("no lesion stands out in the reference")
    if blank:
        return 0
    # A small lesion counts as much as a large one, and none makes up for another that is lost.
    kept = (contrasts(whole) * np.sign(true)).clip(0, abs(true))
    return float(kept.sum() / abs(true).sum())
