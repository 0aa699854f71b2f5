"""Normalised mutual information in 100 bins, from 1 (unrelated) to 2 (alike)."""

from skimage.metrics import normalized_mutual_information
from torch import Tensor

TITLE = "NMI"


def score(image: Tensor, reference: Tensor, region: Tensor) -> float:
    return normalized_mutual_information(reference[region].numpy(), image[region].numpy())
