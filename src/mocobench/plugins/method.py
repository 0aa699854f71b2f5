"""The one way in which any method is trained and applied."""

import random
import textwrap
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mocobench.core.motion import Motion
from mocobench.core.scan import Result, Scan
from mocobench.core.store import read_record
from mocobench.errors import Skip, UserError, unknown
from mocobench.physics.geometry import POSE_SIZE
from mocobench.plugins.declaration import read_method
from mocobench.plugins.job_state import as_in_a_job
from mocobench.plugins.loading import Functions, fresh
from mocobench.plugins.training import Training
from mocobench.plugins.weights import load_weights, weights_of


class Method:
    """Each call gets a fresh module and network, and leaves nothing behind for the next."""

    def __init__(self, path: Path, parameters: Mapping[str, Any], device: str = "cpu") -> None:
        """`parameters` are as a run records them, where one name may have served all functions."""
        self.declaration = declaration = read_method(path)
        self.values = declaration.resolve(
            {
                key: value
                for name, value in parameters.items()
                for key in declaration.keys_of(name) or [name]
            }
        )
        self.device = declaration.device(device)
        self._weights: dict[str, np.ndarray] | None = None
        with self._fresh():
            pass  # A file that cannot be imported says so now.

    def steps(self, function: str) -> int | None:
        """How many steps `train` or `correct` takes, if a parameter says."""
        key = self.declaration.steps_key(function)
        return self.values[key] if key else None

    def with_steps(self, function: str, steps: int) -> Method:
        changed = copy(self)
        if key := self.declaration.steps_key(function):
            changed.values = self.values | {key: steps}
        return changed

    def with_parameters(self, chosen: Mapping[str, Any]) -> Method:
        """With other values for parameters of `correct`. Training has settled the rest."""
        declaration, changed = self.declaration, copy(self)
        changed.values = dict(self.values)
        valid = declaration.functions["correct"].parameters
        for setting, value in chosen.items():
            if (name := setting.removeprefix("correct.")) not in valid:
                raise unknown(f"parameter of correct() in {declaration.path.name}:", name, valid)
            key = declaration.key("correct", name)
            changed.values[key] = declaration.resolve({key: value})[key]
        return changed

    def train(
        self, training: Training, seed: int, start: dict[str, np.ndarray] | None = None
    ) -> dict[str, np.ndarray]:
        """The trained weights, which are all that `correct` gets from the training."""
        with self._fresh() as functions:
            model = self._network(functions, seed)
            if start is not None:
                self._fill(model, start, "Give the parameters that they were made with.")
            functions["train"](model=model, training=training)
            self._weights = weights_of(model)
        return self._weights

    def load(self, weights: Path) -> None:
        self._weights = read_record(weights)

    def network(self) -> nn.Module:
        """The network, as `correct` gets it."""
        if not self.declaration.is_trained:
            raise UserError(f"{self.declaration.path} has no network.")
        with as_in_a_job(), self._fresh() as functions:
            return self._trained_network(functions)

    def correct(
        self,
        scan: Scan,
        seed: int,
        mask: Tensor | None = None,
        truth: Motion | None = None,
        other_slices: Sequence[Result] = (),
    ) -> Result:
        """The checked result on the CPU. The method gets `truth` only if it asks by name."""
        return self.timed(scan, seed, mask, truth, other_slices)[0]

    def timed(
        self,
        scan: Scan,
        seed: int,
        mask: Tensor | None = None,
        truth: Motion | None = None,
        other_slices: Sequence[Result] = (),
    ) -> tuple[Result, float]:
        """The result of `correct`, and the seconds that it took once all was loaded."""
        if scan.dimensions not in self.declaration.dimensions:
            raise Skip(f"it is not made for {scan.dimensions}D scans")
        if self.declaration.needs_kspace and scan.holds_magnitudes:
            raise Skip("it needs raw k-space, and the scan holds only magnitudes")
        if mask is None and "mask" in self.declaration.functions["correct"].required:
            raise Skip("the corrupted lines are unknown")
        if truth is None and "truth" in self.declaration.functions["correct"].required:
            raise Skip("the true motion is unknown")
        available: dict[str, object] = {"scan": scan, "mask": mask, "truth": truth}
        supplied = {name: value for name, value in available.items() if value is not None}
        supplied["other_slices"] = other_slices
        with self._fresh() as functions:
            if self.declaration.is_trained:
                supplied["model"] = self._trained_network(functions)
            seed_everything(seed)
            started = time.perf_counter()
            returned = functions["correct"](**supplied)
            result = _checked(returned if isinstance(returned, Result) else Result(returned), scan)
            return result, time.perf_counter() - started

    def _fresh(self) -> AbstractContextManager[Functions]:
        seed_everything(0)  # A module may draw numbers as it loads.
        return fresh(self.declaration, self.values)

    def _network(self, functions: Functions, seed: int) -> nn.Module:
        seed_everything(seed)
        return functions["network"]().to(self.device)

    def _trained_network(self, functions: Functions) -> nn.Module:
        model = self._network(functions, 0)
        if self._weights is not None:
            remedy = "Restore the network, or run the benchmark again to train this one."
            self._fill(model, self._weights, remedy)
        return model.eval().requires_grad_(False)

    def _fill(self, model: nn.Module, weights: dict[str, np.ndarray], remedy: str) -> None:
        try:
            load_weights(model, weights)
        except RuntimeError as error:
            cause = textwrap.shorten(str(error).partition("\n")[2] or str(error), 200)
            raise UserError(
                f"The trained weights do not fit the network of {self.declaration.path} ({cause}). "
                + remedy
            ) from None


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002 (methods may use the global generator)
    torch.manual_seed(seed)


def _checked(result: Result, scan: Scan) -> Result:
    if result.image is None:
        raise UserError("correct() returned nothing. End it with 'return image'.")
    if (result.fields is None) != (result.groups is None):
        raise UserError("A Result needs both fields and groups, or neither.")
    grid = scan.shape[1:]
    shapes = {"image": scan.shape, "poses": (*grid, POSE_SIZE[scan.dimensions])}
    shapes |= dict.fromkeys(("mask", "groups", "shots"), grid)
    if result.fields is not None:
        shapes["fields"] = (len(result.fields), scan.dimensions, *scan.shape)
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
