"""Choosing what runs the coordinate networks."""

from collections.abc import Callable

import torch
from torch import Tensor

from mocobench.errors import UserError, unknown
from mocobench.networks.implicit.network import Architecture, Network

Builder = Callable[[Architecture, Tensor, float], Network]
"""Makes a network from its initial parameters, on their device, and a learning rate."""

DEVICES = {"numba": "cpu", "triton": "cuda", "tinycudann": "cuda"}


def choose_backend(name: str, device: torch.device) -> tuple[str, Builder]:
    """The back end's name, with `auto` resolved, and its builder."""
    if name == "auto":
        name = "triton" if device.type == "cuda" else "numba"
    if name not in DEVICES:
        raise unknown("backend", name, ["auto", *DEVICES])
    if device.type != DEVICES[name]:
        raise UserError(
            f"backend={name} runs on device={DEVICES[name]}, but this scan is on {device.type}. "
            "Change the device, or use backend=auto."
        )
    try:
        return name, _load(name)
    except (ImportError, OSError) as error:  # tinycudann raises OSError if it finds no GPU.
        raise UserError(
            f"backend={name} cannot load: {error}. Install {name} for this version of PyTorch, "
            "or choose another backend."
        ) from error


def _load(name: str) -> Builder:
    if name == "numba":
        from mocobench.networks.implicit.numba_network import NumbaNetwork

        return NumbaNetwork
    if name == "triton":
        from mocobench.networks.implicit.triton_network import TritonNetwork

        return TritonNetwork
    from mocobench.networks.implicit.tinycudann_network import TinyCudaNetwork

    return TinyCudaNetwork
