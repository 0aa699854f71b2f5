"""IM-MoCo's networks and fit in plain PyTorch: the tests' oracle and the benchmark's baseline.

It shares no arithmetic with the fast version. It takes the same loss and initial parameters.
With `cached`, it works out each corner's index and weight once, and not at every step as a hash
grid that takes coordinates does.
"""

from functools import cache, partial
from itertools import product

import torch
from torch import nn
from torch.nn import functional

from mocobench.inr.network import image_architecture, motion_architecture
from mocobench.physics.fourier import fft
from mocobench.physics.groups import line_groups


def corners(points, level, log2_table_size, hash_finest=True):
    """Each point's (corner, point) table indices and interpolation weights on one level."""
    dimensions, resolution = points.shape[1], 16 * 2**level
    size = min(resolution**dimensions, 2**log2_table_size)
    position = (resolution - 1) * points + 0.5
    cell, fraction = position.floor().long(), position - position.floor()
    stride = 1
    for _ in range(dimensions):
        if stride <= size:
            stride = stride * resolution % (2**64 if hash_finest else 2**32)
    indices, weights = [], []
    for corner in torch.tensor(list(product((0, 1), repeat=dimensions))):
        index = torch.zeros(len(points), dtype=torch.long)
        for axis, coordinate in enumerate((cell + corner).T):
            if stride <= size:
                index += coordinate * resolution**axis
            else:
                index ^= coordinate * (1, 2654435761, 805459861)[axis]
        indices.append(index % size)
        weights.append(torch.where(corner == 1, fraction, 1 - fraction).prod(dim=1))
    return torch.stack(indices), torch.stack(weights)


class PlainNetwork(nn.Module):
    def __init__(self, architecture, parameters, cached=True):
        super().__init__()
        grid, self.bounded = architecture.grid, architecture.bounded
        tables, hidden, output = architecture.split(parameters.clone())
        self.tables = nn.ParameterList(tables.split(grid.sizes))
        self.layers = nn.ParameterList([hidden, output])
        self.shape = grid.shape
        points = torch.cartesian_prod(*(torch.linspace(-1, 1, length) for length in grid.shape))
        if len(grid.shape) == 2:
            points = points.flip(1)  # The release feeds the image network (x, y).
        corners_of = partial(
            corners, points, log2_table_size=grid.log2_table_size, hash_finest=grid.hash_finest
        )
        self.corners = cache(corners_of) if cached else corners_of

    def forward(self):
        features = [
            sum(table[at] * weight[:, None] for at, weight in zip(*self.corners(n), strict=True))
            for n, table in enumerate(self.tables)
        ]
        hidden = torch.cat(features, dim=1) @ self.layers[0]
        if self.bounded:
            return (hidden.tanh() @ self.layers[1].T).tanh().view(*self.shape, 2)
        return (hidden.relu() @ self.layers[1].T).view(*self.shape, 2)

    def gradient(self):
        """All gradients as one vector, in the order of the initial parameters."""
        return torch.cat([parameter.grad.flatten() for parameter in self.parameters()])


def gradient_entropy(image):
    down = functional.pad((image[1:] - image[:-1]).abs(), (0, 0, 0, 1))
    across = functional.pad((image[:, 1:] - image[:, :-1]).abs(), (0, 1))
    return -((down + across) * (down + across + 1e-24).log()).sum()


class PlainFit:
    """Fits fully sampled single-coil k-space (readout, phase) on a CPU."""

    def __init__(self, kspace, mask, loss, settings, cached=True):
        self.loss, self.settings, self.mask = loss, settings, mask
        groups = line_groups(mask)
        self.members = (groups == torch.arange(groups.max() + 1)[:, None])[:, None]
        self.scale = 16_000 * kspace.numel() / 320**2 / kspace.abs().max()
        self.target = kspace * self.scale
        size = settings.levels, settings.log2_table_size
        self.image_network, self.motion_network = (
            PlainNetwork(architecture, architecture.initial_parameters(), cached)
            for architecture in (
                image_architecture(kspace.shape, *size),
                motion_architecture((len(self.members), *kspace.shape), *size),
            )
        )
        self.identity = functional.affine_grid(
            torch.eye(2, 3)[None], (1, 1, *kspace.shape), align_corners=True
        )
        parameters = [*self.image_network.parameters(), *self.motion_network.parameters()]
        self.optimiser = torch.optim.Adam(parameters, lr=settings.learning_rate)

    def step(self, step):
        parts = self.image_network()
        image = torch.view_as_complex(parts)
        copies = parts.permute(2, 0, 1).expand(len(self.members), -1, -1, -1)
        grid = self.identity + self.motion_network()
        moved = torch.complex(*functional.grid_sample(copies, grid, align_corners=True).unbind(1))
        predicted = fft(image) * ~self.mask + (fft(moved) * self.members).sum(0)

        steps = self.settings.steps
        halvings = sum(1 for done in range(step * 200 // steps) if done > 100 and done % 20)
        loss = self.loss(predicted * image.numel() ** 0.5, self.target, step / steps)
        loss = loss + self.settings.entropy_weight / 2**halvings * gradient_entropy(image)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.detach()

    def image(self):
        image = torch.view_as_complex(self.image_network().detach())
        return image * image.numel() ** 0.5 / self.scale
