"""The released code's own engine, tiny-cuda-nn 2.0, which computes in half precision."""

import tinycudann
import torch
from torch import Tensor
from torch.nn import functional

from mocobench.errors import UserError
from mocobench.inr.grid import BASE_RESOLUTION, FEATURES
from mocobench.inr.network import OUTPUTS, Architecture

ALIGNMENT = 16


class TinyCudaNetwork:
    def __init__(self, architecture: Architecture, parameters: Tensor, learning_rate: float):
        grid, self.architecture = architecture.grid, architecture
        encoding = {
            "otype": "HashGrid",
            "n_levels": grid.levels,
            "n_features_per_level": FEATURES,
            "log2_hashmap_size": grid.log2_table_size,
            "base_resolution": BASE_RESOLUTION,
            "per_level_scale": 2,
        }
        perceptron = {
            "otype": "FullyFusedMLP" if architecture.width <= 128 else "CutlassMLP",
            "activation": "Tanh" if architecture.bounded else "ReLU",
            "output_activation": "None",
            "n_neurons": architecture.width,
            "n_hidden_layers": 1,
        }
        self.module = tinycudann.NetworkWithInputEncoding(
            len(grid.shape), OUTPUTS, encoding, perceptron
        )
        # Its parameters are the layers, as (output, input) matrices with padding, then the tables.
        tables, hidden, output = architecture.split(parameters)
        hidden = functional.pad(hidden.T, (0, -len(hidden) % ALIGNMENT))
        output = functional.pad(output, (0, 0, 0, ALIGNMENT - OUTPUTS))
        packed = torch.cat([hidden.flatten(), output.flatten(), tables.flatten()])
        if packed.shape != self.module.params.shape:
            raise UserError(
                "This tinycudann lays out its parameters in an unknown way. "
                "Install version 2.0, or use backend=triton."
            )
        self.module.params.detach().copy_(packed)
        self.optimiser = torch.optim.Adam(self.module.parameters(), lr=learning_rate, fused=True)
        points = torch.cartesian_prod(*(torch.linspace(-1, 1, length) for length in grid.shape))
        self.points = points[:, list(grid.input_order)].to(parameters.device)

    def forward(self) -> Tensor:
        with torch.enable_grad():
            values = self.module(self.points).float().reshape(*self.architecture.grid.shape, -1)
            self.values = values.tanh() if self.architecture.bounded else values
        return self.values.detach().contiguous()

    def update(self, gradient: Tensor) -> None:
        self.optimiser.zero_grad()
        self.values.backward(gradient)
        self.optimiser.step()
