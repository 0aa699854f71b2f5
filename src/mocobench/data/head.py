"""Where the head is in a slice."""

import numpy as np
import torch
from scipy import ndimage
from skimage.filters import threshold_otsu
from torch import Tensor


def head_mask(image: Tensor) -> Tensor:
    """The largest bright body in a magnitude image, with its holes filled."""
    smooth = ndimage.gaussian_filter(image.numpy(), len(image) / 160)
    margin = max(2, len(image) // 40)
    bright = np.pad(smooth > threshold_otsu(smooth) / 2, margin)
    closed = ndimage.binary_closing(bright, iterations=margin)[margin:-margin, margin:-margin]
    labels, _ = ndimage.label(ndimage.binary_fill_holes(closed))
    return torch.from_numpy(labels == 1 + np.bincount(labels.ravel(), minlength=2)[1:].argmax())
