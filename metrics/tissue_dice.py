"""The Dice overlap of one fixed three-tissue segmentation, run on the result and the reference."""

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_multiotsu
from torch import Tensor

TITLE = "Tissue Dice"
PERCENT = True

TISSUES, BLUR_MM = 3, 1.0


def segment(image: Tensor, head: Tensor, spacing: tuple[float, ...]) -> np.ndarray:
    """(tissue, pixel of the head): dark, middling and bright, by Otsu's thresholds."""
    values = ndimage.gaussian_filter(image.numpy(), BLUR_MM / np.array(spacing))[head.numpy()]
    values = values.clip(max=np.quantile(values, 0.99))  # Or a few bright pixels would be a tissue.
    return np.digitize(values, threshold_multiotsu(values, TISSUES)) == np.arange(TISSUES)[:, None]


def score(
    whole: Tensor, whole_reference: Tensor, head: Tensor, spacing: tuple[float, ...], blank: Tensor
) -> float:
    if blank:
        return 0
    found, true = (segment(image, head, spacing) for image in (whole, whole_reference))
    return float(np.mean(2 * (found & true).sum(1) / (found.sum(1) + true.sum(1))))
