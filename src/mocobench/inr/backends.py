"""Choosing what runs the coordinate networks."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from mocobench.errors import UserError, unknown
from mocobench.inr.network import Architecture, Network, image_architecture

Builder = Callable[[Architecture, Tensor, float], Network]
"""Makes a network from its initial parameters, on their device, and a learning rate."""

DEVICES = {"numba": "cpu", "triton": "cuda", "tinycudann": "cuda"}


def choose_backend(name: str, device: torch.device) -> tuple[str, Builder]:
    """The back end's name, with `auto` resolved, and its builder."""
    if name == "auto" and device.type == "cuda" and (fault := _triton_fault(device)):
        print(f"Hash grids run on the CPU, since Triton cannot launch: {fault}")
        return "numba", CpuNetwork
    if name == "auto":
        name = "triton" if device.type == "cuda" else "numba"
    if name not in DEVICES:
        raise unknown("backend", name, ["auto", *DEVICES])
    if device.type != DEVICES[name]:
        raise UserError(
            f"backend={name} runs on device={DEVICES[name]}, but this scan is on {device.type}. "
            "Change the device, or use backend=auto."
        )
    if name == "triton" and (fault := _triton_fault(device)):
        raise UserError(
            f"backend=triton cannot launch: {fault}. Install triton, a C compiler and Python's "
            "headers, or use backend=auto."
        )
    try:
        return name, _load(name)
    except (ImportError, OSError) as error:  # tinycudann raises OSError if it finds no GPU.
        raise UserError(
            f"backend={name} cannot load: {error}. Install {name} for this version of PyTorch, "
            "or choose another backend."
        ) from error


class CpuNetwork:
    """The Numba network, for a fit whose other tensors are on a GPU."""

    def __init__(self, architecture: Architecture, parameters: Tensor, learning_rate: float):
        self.device = parameters.device
        self.network = _load("numba")(architecture, parameters.cpu(), learning_rate)

    def forward(self) -> Tensor:
        return self.network.forward().to(self.device)

    def update(self, gradient: Tensor) -> None:
        self.network.update(gradient.cpu())


@cache
def _triton_fault(device: torch.device) -> str | None:
    """Triton builds its launcher with a C compiler, so only a launch shows whether it works."""
    tiny = image_architecture((8, 8), levels=1, log2_table_size=10)
    with torch.random.fork_rng(devices=[]):
        parameters = tiny.initial_parameters()
    try:
        _load("triton")(tiny, parameters.to(device), 0.01).forward()
    except Exception as error:  # Each missing tool fails in a way of its own.
        return str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    return None


def _load(name: str) -> Builder:
    if name == "numba":
        from mocobench.inr.numba_network import NumbaNetwork

        return NumbaNetwork
    if name == "triton":
        from mocobench.inr.triton_network import TritonNetwork

        return TritonNetwork
    from mocobench.inr.tinycudann_network import TinyCudaNetwork

    return TinyCudaNetwork
