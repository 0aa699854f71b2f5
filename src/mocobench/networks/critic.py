"""The discriminator of pix2pix and CycleGAN."""

from itertools import pairwise

from torch import nn

from mocobench.networks.unet import instance_norm


def patch_critic(inputs: int, channels: int = 64, halvings: int = 3) -> nn.Module:
    """A logit for each patch of an image: of 70 × 70 pixels after 3 halvings, and 16 after 1."""
    widths = [channels * 2 ** min(level, 3) for level in range(halvings + 1)]
    layers = [nn.Conv2d(inputs, channels, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True)]
    for level, (before, after) in enumerate(pairwise(widths), 1):
        convolution = nn.Conv2d(before, after, 4, 2 if level < halvings else 1, 1, bias=False)
        layers += [convolution, instance_norm(after), nn.LeakyReLU(0.2, inplace=True)]
    return nn.Sequential(*layers, nn.Conv2d(widths[-1], 1, 4, 1, 1))
