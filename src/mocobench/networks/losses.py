"""Losses between batches of magnitude images (..., readout, phase)."""

import torch
from torch import Tensor

# Of images in units of their spread. Without it, a pair with no artifact would outweigh the rest.
LEAST_ERROR = 1e-5


def log_error(image: Tensor, target: Tensor) -> Tensor:
    """The mean log of each image's squared error, which falls as its PSNR rises."""
    return ((image - target).square().mean((-2, -1)) + LEAST_ERROR).log().mean()


def ssim(image: Tensor, target: Tensor, peak: Tensor | float = 1) -> Tensor:
    """The mean structural similarity. piq's convolution would take longer than a small network."""
    with torch.autocast(image.device.type, enabled=False):  # Variances need all their digits.
        x, y = image.float() / peak, target.float() / peak
        down, across = (_gaussian_windows(length, x.device) for length in x.shape[-2:])
        moments = down @ torch.stack([x, y, x * x + y * y, x * y]) @ across.T
    mean_x, mean_y, squares, product = moments
    luminance = (2 * mean_x * mean_y + 0.01**2) / (mean_x**2 + mean_y**2 + 0.01**2)
    variances, covariance = squares - mean_x**2 - mean_y**2, product - mean_x * mean_y
    return (luminance * (2 * covariance + 0.03**2) / (variances + 0.03**2)).mean()


def _gaussian_windows(length: int, device: torch.device) -> Tensor:
    """(window, pixel): every whole window of 11 pixels, with σ = 1.5, or else the middle one."""
    pixels, margin = torch.arange(length, device=device), min(5, (length - 1) // 2)
    offsets = pixels - pixels[margin : length - margin, None]
    return torch.softmax(torch.where(offsets.abs() <= 5, -(offsets**2) / 4.5, -torch.inf), dim=1)
