"""A small U-Net that learns to subtract the artifacts."""

from torch import Tensor, nn

from mocobench import Case, Scan, Training
from mocobench.networks.unet import UNet

TITLE = "NAME"  # As tables show it.


def network(*, channels: int = 8) -> nn.Module:
    return UNet(1, 1, channels, poolings=3)


# The workflow calls this with pairs from training subjects only, and stores the weights.
def train(model: nn.Module, training: Training, *, train_steps: int = 500) -> None:
    def loss(pairs: list[Case]) -> Tensor:
        (pair,) = pairs
        return (correct(pair.scan, model) - pair.reference.abs()).abs().mean()

    training.fit(model, loss, steps=train_steps, learning_rate=3e-3)


def correct(scan: Scan, model: nn.Module) -> Tensor:
    image = scan.image().abs()
    peak = image.max()  # Scans come on any scale, and must go back on it.
    return image - 0.1 * peak * model((image / peak)[None, None])[0, 0]
