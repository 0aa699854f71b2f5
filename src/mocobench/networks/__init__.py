"""Coordinate networks, the U-Net and the line detector."""

from mocobench.networks.unet import UNet

__all__ = ["UNet"]
