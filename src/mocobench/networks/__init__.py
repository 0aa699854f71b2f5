"""Networks, losses and an optimiser that several methods share."""

from mocobench.networks.critic import patch_critic
from mocobench.networks.images import HALF_RANGE, padded, paired_images, restored, spread
from mocobench.networks.losses import log_error, ssim
from mocobench.networks.muon import Muon
from mocobench.networks.residual_unet import LeanUNet, Residual, ResidualUNet
from mocobench.networks.schedules import flat_then_linear
from mocobench.networks.unet import UNet, instance_norm

__all__ = [
    "HALF_RANGE",
    "LeanUNet",
    "Muon",
    "Residual",
    "ResidualUNet",
    "UNet",
    "flat_then_linear",
    "instance_norm",
    "log_error",
    "padded",
    "paired_images",
    "patch_critic",
    "restored",
    "spread",
    "ssim",
]
