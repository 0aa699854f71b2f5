"""All that a training has learnt so far, which is all that it needs to go on after a kill."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.swa_utils import get_ema_multi_avg_fn

from mocobench.core.store import read_record, write_record
from mocobench.plugins.weights import arrays_of, tensors_in


class FitState:
    def __init__(
        self,
        model: nn.Module,
        alongside: Sequence[nn.Module],
        optimisers: Sequence[Optimizer],
        average: float,
    ) -> None:
        self.model, self.optimisers = model, optimisers
        self.modules = nn.ModuleList([model, *alongside])
        self.step, self.seconds = 0, 0.0
        self.curves: dict[str, list[Any]] = {"steps": [], "training": [], "validation": []}
        self._decay = average
        self._live = {
            name: x
            for name, x in (*model.named_parameters(), *model.named_buffers())
            if average and (x.is_floating_point() or x.is_complex())
        }
        self._average = _copied(self._live)
        self._best: dict[str, Tensor] = {}
        self._losses: dict[str, Tensor] = {}
        """By optimiser, the sum since the last point of the curves."""

    def count_step(self, losses: Sequence[Tensor]) -> None:
        self.step += 1
        for index, loss in enumerate(losses):
            self._losses[str(index)] = self._losses.get(str(index), 0) + loss.detach().float()
        if self._average:
            # At first it forgets faster, or a short training would keep its random start.
            decay = min(self._decay, self.step / (self.step + 9))
            averaged = [self._average[name] for name in self._live]
            get_ema_multi_avg_fn(decay)(averaged, list(self._live.values()), None)

    @contextmanager
    def as_in_use(self) -> Iterator[None]:
        """The model as `correct` would get it now."""
        trained = _copied(self._live)
        self._set(self._average)
        self.modules.eval()
        yield
        self._set(trained)
        self.modules.train()

    def add_point(self, validation: float | None, keep_best: bool) -> None:
        """Within `as_in_use`."""
        steps = self.step - max(self.curves["steps"], default=0)
        self.curves["steps"].append(self.step)
        sums = (self._losses[str(index)] for index in range(len(self._losses)))
        self.curves["training"].append([_finite(float(total) / steps) for total in sums])
        self.curves["validation"].append(validation and _finite(validation))
        self._losses = {}
        if keep_best and self.best_step == self.step:
            self._best = _copied(self.model.state_dict())

    @property
    def best_step(self) -> int | None:
        points = zip(self.curves["validation"], self.curves["steps"], strict=True)
        return min((point for point in points if point[0] is not None), default=(0, None))[1]

    @property
    def checks_since_best(self) -> int:
        return sum(step > (self.best_step or math.inf) for step in self.curves["steps"])

    def finish(self) -> dict[str, Any]:
        """Leave in the model the weights to keep, and give the curves."""
        self._set(self._average)
        if self._best:
            self.model.load_state_dict(self._best)
        return self.curves | {"kept": self.best_step if self._best else self.step}

    def save(self, path: Path) -> None:
        moments = {
            f"{number}.{index}.{name}": value
            for number, optimiser in enumerate(self.optimisers)
            for index, state in optimiser.state_dict()["state"].items()
            for name, value in state.items()
        }
        parts = {"modules": self.modules.state_dict(), "moments": moments}
        parts |= {"average": self._average, "best": self._best, "losses": self._losses}
        record = {"step": self.step, "seconds": self.seconds, "curves": self.curves}
        for name, tensors in parts.items():
            record |= arrays_of(tensors, f"{name}.")
        write_record(path, record)

    def restore(self, path: Path, device: torch.device) -> None:
        record = read_record(path)
        self.step, self.seconds, self.curves = record["step"], record["seconds"], record["curves"]
        self.modules.load_state_dict(tensors_in(record, "modules.", device))
        self._average, self._best, self._losses = (
            tensors_in(record, prefix, device) for prefix in ("average.", "best.", "losses.")
        )
        for number, optimiser in enumerate(self.optimisers):
            state = optimiser.state_dict()
            weights = [x for group in optimiser.param_groups for x in group["params"]]
            for key, value in tensors_in(record, f"moments.{number}.").items():
                index, name = key.split(".", 1)
                # A fused step counts on moments that lie in memory as their weights do.
                if isinstance(value, Tensor) and value.shape == weights[int(index)].shape:
                    value = torch.empty_like(weights[int(index)], dtype=value.dtype).copy_(value)
                state["state"].setdefault(int(index), {})[name] = value
            optimiser.load_state_dict(state)

    @torch.no_grad()
    def _set(self, values: Mapping[str, Tensor]) -> None:
        for name, live in self._live.items():
            live.copy_(values[name])


def _copied(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: x.detach().clone() for name, x in tensors.items()}


def _finite(value: float) -> float | None:
    """JSON has no NaN."""
    return float(f"{value:.6g}") if math.isfinite(value) else None
