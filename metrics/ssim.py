"""Structural similarity in an 11-pixel Gaussian window, never downsampled."""

import piq
from skimage.metrics import structural_similarity
from torch import Tensor

TITLE = "SSIM"
PERCENT = True


def score(image: Tensor, reference: Tensor, region: Tensor) -> float:
    if region.all():
        return float(piq.ssim(image[None, None], reference[None, None], downsample=False))
    # piq gives no map, and the empty pixels around a mask would count as perfect.
    _, similarity = structural_similarity(
        image.numpy(),
        reference.numpy(),
        data_range=1,
        gaussian_weights=True,
        use_sample_covariance=False,
        full=True,
    )
    return float(similarity[region.numpy()].mean())
