"""Root-mean-square error over the mean of the reference."""

from skimage.metrics import normalized_root_mse
from torch import Tensor

TITLE = "NRMSE"
PERCENT = True
HIGHER_IS_BETTER = False


def score(image: Tensor, reference: Tensor, region: Tensor) -> float:
    return normalized_root_mse(
        reference[region].numpy(), image[region].numpy(), normalization="mean"
    )
