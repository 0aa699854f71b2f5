"""kMR-Net, the U-Net that finds the lines of k-space that motion corrupted.

It is written as a method, so that the workflow trains, runs and scores it like one.
"""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from mocobench.core.case import Case
from mocobench.core.scan import Result, Scan
from mocobench.errors import UserError
from mocobench.networks.unet import UNet
from mocobench.plugins.training import Training

TITLE = "kMR-Net"


def raw_inputs(kspace: Tensor) -> Tensor:
    """The paper's two channels: the real and the imaginary part."""
    return torch.stack([kspace.real, kspace.imag])


def coherence_inputs(kspace: Tensor) -> Tensor:
    """Log magnitude, and how each sample's phase relates to the lines 1 and 2 before it."""
    channels = [torch.log(kspace.abs() + 1e-3) / 3]
    for distance in (1, 2):
        product = torch.view_as_real(torch.sgn(kspace * kspace.roll(distance, -1).conj()))
        padded = functional.pad(product, (0, 0, 0, 0, 4, 3))
        channels += padded.unfold(0, 8, 1).mean(-1).unbind(-1)
    return torch.stack(channels)


class LineDetector(nn.Module):
    def __init__(self, channels: int, poolings: int, raw: bool) -> None:
        super().__init__()
        self.inputs = raw_inputs if raw else coherence_inputs
        self.unet = UNet(2 if raw else 5, 1, channels, poolings)

    def forward(self, scans: list[Scan]) -> Tensor:
        """(scan, readout, phase): for each sample, the logit that it is corrupted."""
        spectra = [scan.single_coil() for scan in scans]
        levels = [torch.view_as_real(kspace).std().clamp_min(1e-30) for kspace in spectra]
        inputs = [
            self.inputs(kspace / level) for kspace, level in zip(spectra, levels, strict=True)
        ]
        return self.unet(torch.stack(inputs))[:, 0]


def network(
    *, channels: int = 32, poolings: int = 4, inputs: Literal["coherence", "raw"] = "coherence"
) -> nn.Module:
    return LineDetector(channels, poolings, inputs == "raw")


def train(
    model: nn.Module,
    training: Training,
    *,
    train_steps: int = 4200,
    batch_size: int = 4,
    learning_rate: float = 1e-4,
    cosine_decay: bool = False,
    warm_restarts: bool = False,
) -> None:
    def loss(pairs: list[Case]) -> Tensor:
        known = [pair.mask for pair in pairs if pair.mask is not None]
        if len(known) < len(pairs):
            raise UserError("The detector needs true masks. Train it on simulated motion.")
        logits = model([pair.scan for pair in pairs])
        masks = torch.stack(known)[:, None].float()
        return functional.binary_cross_entropy_with_logits(logits, masks.expand_as(logits))

    training.fit(
        model,
        loss,
        steps=train_steps,
        learning_rate=learning_rate,
        batch_size=batch_size,
        cosine_decay=cosine_decay or warm_restarts,
        first_cycle=train_steps // 6 if warm_restarts else None,
    )


def flag_lines(scan: Scan, model: nn.Module, threshold: float) -> Tensor:
    """A line is corrupted when more than `threshold` of its samples are flagged."""
    flagged = (model([scan])[0] > 0).float().mean(dim=0)
    return (flagged > threshold) & scan.measured


def correct(scan: Scan, model: nn.Module, *, threshold: float = 0.3) -> Result:
    return Result(scan.image(), mask=flag_lines(scan, model, threshold))
