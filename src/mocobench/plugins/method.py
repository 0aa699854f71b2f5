"""The one way in which any method is trained and applied."""

import random
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mocobench.errors import UserError
from mocobench.physics.motion import Motion
from mocobench.plugins.declaration import read_method
from mocobench.plugins.loading import call, load_module
from mocobench.scan import Result, Scan
from mocobench.store import read_record
from mocobench.training import Training, load_weights


class Method:
    def __init__(self, path: Path, parameters: Mapping[str, Any], device: str = "cpu") -> None:
        self.declaration = read_method(path)
        self.values = self.declaration.resolve(parameters)
        self.device = device
        self.model: nn.Module | None = None
        load_module(path)

    def with_parameters(self, **changes: Any) -> "Method":
        changed = copy(self)
        changed.values = self.values | changes
        return changed

    def build(self, seed: int) -> nn.Module:
        seed_everything(seed)
        model = self.model = call(self.declaration, "network", self.values).to(self.device)
        return model

    def train(self, training: Training, seed: int) -> nn.Module:
        model = self.build(seed)
        call(self.declaration, "train", self.values, model=model, training=training)
        return model

    def load(self, weights: Path) -> None:
        load_weights(self.build(0), read_record(weights))

    def correct(
        self, scan: Scan, seed: int, mask: Tensor | None = None, truth: Motion | None = None
    ) -> Result:
        """The checked result on the CPU. The method gets `truth` only if it asks by name."""
        seed_everything(seed)
        available: dict[str, object] = {"scan": scan, "mask": mask, "truth": truth}
        if self.model is not None:
            available["model"] = self.model.eval().requires_grad_(False)
        supplied = {name: value for name, value in available.items() if value is not None}
        returned = call(self.declaration, "correct", self.values, **supplied)
        return _checked(returned if isinstance(returned, Result) else Result(returned), scan)


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002 (methods may use the global generator)
    torch.manual_seed(seed)


def _checked(result: Result, scan: Scan) -> Result:
    if result.image is None:
        raise UserError("correct() returned nothing. End it with 'return image'.")
    if (result.fields is None) != (result.groups is None):
        raise UserError("A Result needs both fields and groups, or neither.")
    height, width = scan.kspace.shape[1:]
    shapes = {"image": (height, width), "poses": (width, 3), "mask": (width,), "groups": (width,)}
    if result.fields is not None:
        shapes["fields"] = (len(result.fields), 2, height, width)
    tensors: dict[str, Any] = {}
    for name, shape in shapes.items():
        if (value := getattr(result, name)) is None:
            continue
        if not isinstance(value, Tensor | np.ndarray):
            raise UserError(f"The {name} is a {type(value).__name__}. Return a tensor or an array.")
        tensor = torch.from_numpy(value.copy()) if isinstance(value, np.ndarray) else value
        if tensor.shape != shape:
            raise UserError(f"The {name} has shape {tuple(tensor.shape)}. Return shape {shape}.")
        if not tensor.isfinite().all():
            raise UserError(f"The {name} holds NaN or infinity. Look for a division by zero.")
        tensors[name] = tensor.detach().cpu()
    return replace(result, **tensors)
