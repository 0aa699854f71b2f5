"""What a method's `train` is given: pairs from training subjects, and a loop that resumes."""

import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mocobench.core.case import Case
from mocobench.core.store import read_record, write_record
from mocobench.plugins.weights import PREFIX
from mocobench.seeds import derive_seed

CHECKPOINT_SECONDS = 20
# Pairs that are seen more than once come round again within a block of this many.
BLOCK = 32


class Training:
    def __init__(
        self,
        make_pair: Callable[[int], Case],
        seed: int,
        *,
        reuse: int = 1,
        checkpoints: Path | None = None,
        progress: Callable[[str], None] = print,
    ) -> None:
        self._make_pair = lru_cache(BLOCK if reuse > 1 else 0)(make_pair)
        self._seed = seed
        self._reuse = reuse
        self._checkpoints = checkpoints
        self._progress = progress
        self._fits = 0
        self.simulation_seconds = 0.0
        self.resumed_seconds = 0.0

    def pair(self, number: int) -> Case:
        """Any numbered pair, with `scan` and `reference`. A real one has no `mask` and `motion`."""
        started = time.perf_counter()
        pair = self._make_pair(number)
        self.simulation_seconds += time.perf_counter() - started
        return pair

    def fit(
        self,
        model: nn.Module,
        loss: Callable[[list[Case]], Tensor],
        *,
        steps: int,
        learning_rate: float = 1e-3,
        batch_size: int = 1,
        cosine_decay: bool = True,
        first_cycle: int | None = None,
    ) -> None:
        """Minimise `loss(pairs)` with AdamW. A killed run resumes to the very same weights.

        With `first_cycle`, the decay starts again after so many steps, and each time lasts twice
        as long.
        """
        self._fits += 1
        checkpoint = self._checkpoints and self._checkpoints / f"fit-{self._fits}.h5"
        optimiser = torch.optim.AdamW(model.parameters(), learning_rate, fused=True)
        first, earlier = 0, 0.0
        if checkpoint and checkpoint.exists():
            first, earlier = _restore(checkpoint, model, optimiser)
            self.resumed_seconds += earlier
            self._progress(f"resuming after step {first}")
        model.train()
        started = saved = time.perf_counter()
        for step in range(first, steps):
            torch.manual_seed(derive_seed(self._seed, self._fits, step))
            if cosine_decay:
                decay = _cosine(step, first_cycle or steps)
                optimiser.param_groups[0]["lr"] = learning_rate * decay
            draws = range(step * batch_size, (step + 1) * batch_size)
            value = loss([self.pair(self._pair_number(draw)) for draw in draws])
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
            if (now := time.perf_counter()) - saved > CHECKPOINT_SECONDS:
                saved = now
                self._progress(f"step {step + 1} of {steps}, loss {value.item():.4g}")
                if checkpoint:
                    _save(checkpoint, model, optimiser, step + 1, earlier + now - started)

    def _pair_number(self, draw: int) -> int:
        sweep, position = divmod(draw, BLOCK)
        shuffled = np.random.default_rng([self._seed, sweep]).permutation(BLOCK)
        return sweep // self._reuse * BLOCK + int(shuffled[position])


def _cosine(step: int, cycle: int) -> float:
    while step >= cycle:
        step, cycle = step - cycle, 2 * cycle
    return float(1 + np.cos(np.pi * step / cycle)) / 2


def weights_of(model: nn.Module) -> dict[str, np.ndarray]:
    return {PREFIX + name: value.numpy(force=True) for name, value in model.state_dict().items()}


def load_weights(model: nn.Module, record: dict[str, np.ndarray]) -> None:
    model.load_state_dict(_tensors(record, PREFIX))


def _tensors(record: dict[str, np.ndarray], prefix: str) -> dict[str, Tensor]:
    return {
        name.removeprefix(prefix): torch.from_numpy(value)
        for name, value in record.items()
        if name.startswith(prefix)
    }


def _save(
    path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, step: int, seconds: float
) -> None:
    moments = {
        f"optimiser.{index}.{name}": value.numpy(force=True)
        for index, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }
    write_record(path, weights_of(model) | moments | {"step": step, "seconds": seconds})


def _restore(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer) -> tuple[int, float]:
    record = read_record(path)
    load_weights(model, record)
    state = optimiser.state_dict()
    for key, value in _tensors(record, "optimiser.").items():
        index, name = key.split(".")
        state["state"].setdefault(int(index), {})[name] = value
    optimiser.load_state_dict(state)
    return record["step"], record["seconds"]
