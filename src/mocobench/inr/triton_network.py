"""The GPU back end: one kernel from tables to outputs, one back, and PyTorch's fused Adam."""

import math
from itertools import accumulate

import torch
import triton
from torch import Tensor

from mocobench.inr.kernels import triton_grid
from mocobench.inr.network import OUTPUTS, Architecture

OPTIONS = {"enable_fp_fusion": True}


class TritonNetwork:
    def __init__(self, architecture: Architecture, parameters: Tensor, learning_rate: float):
        grid, device = architecture.grid, parameters.device
        self.parameters = parameters.clone()
        self.parameters.grad = self.gradient = torch.zeros_like(parameters)
        self.optimiser = torch.optim.Adam([self.parameters], lr=learning_rate, fused=True)
        self.weights = architecture.split(self.parameters)
        self.gradients = architecture.split(self.gradient)

        starts = list(accumulate(grid.sizes, initial=0))[:-1]
        levels = torch.tensor([starts, grid.sizes, grid.hashed], dtype=torch.int32)
        axes = grid.axes()
        # Levels vary fastest, so that the threads of one point read adjacent memory.
        terms = torch.cat([axis.terms for axis in axes], dim=1).permute(1, 2, 0)
        shares = torch.cat([axis.weights for axis in axes], dim=1).T
        self.lattice = [table.contiguous().to(device) for table in (levels, terms, shares)]
        self.lengths = [axis.weights.shape[1] for axis in axes]

        self.blocks = (triton.cdiv(math.prod(grid.shape), triton_grid.POINTS.value),)
        self.features = parameters.new_empty(
            self.blocks[0], triton_grid.POINTS.value, triton_grid.INPUTS.value
        )
        self.values = parameters.new_empty(*grid.shape, OUTPUTS)
        self.constants = grid.levels, architecture.width, architecture.bounded

    def forward(self) -> Tensor:
        self._launch(triton_grid.forward, *self.weights, self.features, self.values)
        return self.values.detach()

    def update(self, gradient: Tensor) -> None:
        inputs = *self.weights[1:], self.features, self.values, gradient.contiguous()
        self._launch(triton_grid.backward, *inputs, *self.gradients)
        self.optimiser.step()
        self.gradient.zero_()

    def _launch(self, kernel: triton.JITFunction, *tensors: Tensor) -> None:
        with torch.cuda.device_of(self.parameters):
            kernel[self.blocks](*tensors, *self.lattice, *self.lengths, *self.constants, **OPTIONS)
