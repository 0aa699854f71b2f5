"""Average edge strength: the gradient on Canny's edges, with no reference."""

import numpy as np
from scipy import ndimage
from skimage.feature import canny
from torch import Tensor

TITLE = "Edge strength"
PERCENT = True


def score(image: Tensor, region: Tensor, blank: Tensor) -> float:
    """√(Σ over edge pixels of Prewitt's squared gradient) / their number."""
    values = image.numpy()
    edges = canny(values, sigma=np.sqrt(2), mask=region.numpy())
    if blank or not edges.any():
        return 0
    energy = ndimage.prewitt(values, 0) ** 2 + ndimage.prewitt(values, 1) ** 2
    return float(np.sqrt(energy[edges].sum()) / edges.sum())
