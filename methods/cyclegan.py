"""Two generators that undo each other, and never see a pair (Zhu et al., ICCV 2017)."""

from collections.abc import Iterator
from typing import Literal

import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from mocobench import Case, Patches, Scan, Training
from mocobench.networks import (
    HALF_RANGE,
    LeanUNet,
    Muon,
    Residual,
    flat_then_linear,
    instance_norm,
    padded,
    patch_critic,
    restored,
    spread,
)

TITLE = "CycleGAN"
LEARNS_FROM = "unpaired"


class Generator(nn.Module):
    """Down twice, residual blocks, and up twice."""

    def __init__(self, channels: int, blocks: int) -> None:
        super().__init__()
        wide = 4 * channels

        def mirrored(inputs: int, outputs: int, size: int) -> nn.Conv2d:
            return nn.Conv2d(inputs, outputs, size, padding="same", padding_mode="reflect")

        def activated(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Module:
            return nn.Sequential(layer, instance_norm(layer.out_channels), nn.ReLU())

        def block() -> nn.Module:
            first, second = mirrored(wide, wide, 3), mirrored(wide, wide, 3)
            return Residual(nn.Sequential(activated(first), second, instance_norm(wide)))

        self.layers = nn.Sequential(
            activated(mirrored(1, channels, 7)),
            *(activated(nn.Conv2d(n, 2 * n, 3, 2, 1)) for n in (channels, 2 * channels)),
            *(block() for _ in range(blocks)),
            *(
                activated(nn.ConvTranspose2d(2 * n, n, 3, 2, 1, 1))
                for n in (2 * channels, channels)
            ),
            mirrored(channels, 1, 7),
        )

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(padded(images, (4, 4), 2))[..., : images.shape[-2], : images.shape[-1]]


class Pool(nn.Module):
    """Half the time, the critic gets an earlier fake in place of a new one."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size, self.fakes = size, torch.empty(0)

    def forward(self, fakes: Tensor) -> Tensor:
        fakes = fakes.detach().float()
        if self.fakes.shape[1:] != fakes.shape[1:]:
            self.fakes = fakes[:0]
        if len(self.fakes) < max(self.size, len(fakes)):
            self.fakes = torch.cat([self.fakes, fakes])
            return fakes
        places, swaps = torch.randperm(len(self.fakes))[: len(fakes)], torch.rand(len(fakes)) < 0.5
        shown = fakes.clone()
        shown[swaps], self.fakes[places[swaps]] = self.fakes[places[swaps]], fakes[swaps]
        return shown

    def get_extra_state(self) -> Tensor:
        return self.fakes

    def set_extra_state(self, state: Tensor) -> None:
        self.fakes = state


def network(
    *,
    channels: int = 64,
    blocks: int = 9,
    lean: tuple[int, ...] = (),
    fold: tuple[int, int] = (2, 2),
) -> nn.Module:
    def generator() -> nn.Module:
        return Residual(LeanUNet(1, 1, lean, fold)) if lean else Generator(channels, blocks)

    return nn.ModuleDict({"clean": generator(), "corrupt": generator()})


def unpaired_images(pair: Case) -> Tensor:
    return torch.stack([x / spread(x) for x in (pair.scan.image().abs(), pair.reference.abs())])


def l1(image: Tensor, target: Tensor) -> Tensor:
    return (image - target).abs().mean() / HALF_RANGE


def least_squares(logits: Tensor, is_real: bool) -> Tensor:
    return (logits - float(is_real)).square().mean()


def train(
    model: nn.ModuleDict,
    training: Training,
    *,
    train_steps: int = 40_000,
    batch_size: int = 1,
    learning_rate: float = 2e-4,
    cycle_weight: float = 10,
    identity_weight: float = 5,
    critic_channels: int = 64,
    critic_halvings: int = 3,
    critic_rate: float = 2e-4,
    pool_size: int = 50,
    average: float = 0,
    optimiser: Literal["published", "muon"] = "published",
    strip_rows: int | None = None,
) -> None:
    clean, corrupt = model["clean"], model["corrupt"]
    critics = nn.ModuleList(patch_critic(1, critic_channels, critic_halvings) for _ in range(2))
    pools = nn.ModuleList(Pool(pool_size) for _ in range(2))

    def cycle_loss(moved: Tensor, still: Tensor, fakes: tuple[Tensor, Tensor]) -> Tensor:
        return l1(clean(fakes[0]), still) + l1(corrupt(fakes[1]), moved)

    def losses(batch: Tensor) -> Iterator[Tensor]:
        moved, still = reals = batch.chunk(2, dim=1)
        fakes = corrupt(still), clean(moved)
        sides = list(zip(critics, pools, reals, fakes, strict=True))
        yield sum(
            least_squares(critic(real), True) + least_squares(critic(pool(fake)), False)
            for critic, pool, real, fake in sides
        ) / torch.tensor(2)
        adversarial = sum(least_squares(critic(fake), True) for critic, _, _, fake in sides)
        identity = l1(clean(still), still) + l1(corrupt(moved), moved)
        yield (
            adversarial
            + cycle_weight * cycle_loss(moved, still, fakes)
            + identity_weight * identity
        )

    def validate(batch: Tensor) -> Tensor:
        moved, still = batch.chunk(2, dim=1)
        return cycle_loss(moved, still, (corrupt(still), clean(moved)))

    def descend(part: nn.Module, rate: float) -> Optimizer:
        if optimiser == "muon":
            return Muon(part.parameters(), rate)
        return Adam(part.parameters(), rate, (0.5, 0.999), fused=True)

    training.fit(
        model,
        losses,
        steps=train_steps,
        batch_size=batch_size,
        patches=Patches(unpaired_images, strip_rows, flips=True),
        optimisers=[descend(critics, critic_rate), descend(model, learning_rate)],
        alongside=[critics, pools],
        schedule=flat_then_linear,
        average=average,
        validate=validate,
        mixed_precision=True,
    )


def correct(scan: Scan, model: nn.ModuleDict) -> Tensor:
    return restored(scan, model["clean"]).clamp_min(0)
