"""What a method's `train` is given: pairs from training subjects, and a loop that resumes."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, lru_cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from mocobench.core.case import Case
from mocobench.errors import UserError
from mocobench.networks.schedules import cosine
from mocobench.plugins.fitting.batches import BLOCK, PairBatches, PatchBatches, Patches
from mocobench.plugins.fitting.state import FitState
from mocobench.seeds import derive_seed

CHECKPOINT_SECONDS = 20
# A fit is validated, and its curves get a point, this many times.
CHECKS = 20

type Loss = Callable[[Any], Tensor | Iterator[Tensor]]
type Precision = Callable[[], AbstractContextManager[Any]]


class Training:
    def __init__(
        self,
        make_pair: Callable[[int], Case],
        seed: int,
        *,
        validation: Callable[[], list[Case]] = list,
        reuse: int = 1,
        checkpoints: Path | None = None,
        progress: Callable[[str], None] = print,
    ) -> None:
        self._make_pair = lru_cache(BLOCK if reuse > 1 else 0)(make_pair)
        self._make_validation = validation
        self._seed = seed
        self._reuse = reuse
        self._checkpoints = checkpoints
        self._progress = progress
        self.curves: list[dict[str, Any]] = []
        """Of each finished fit."""
        self.batch_seconds = 0.0
        """What its fits spent on simulating pairs and cutting patches."""
        self.resumed_seconds = 0.0

    def pair(self, number: int) -> Case:
        """Any numbered pair, with `scan` and `reference`. A real one has no `mask` and `motion`."""
        return self._make_pair(number)

    @cached_property
    def validation(self) -> list[Case]:
        """Pairs of the same kind from the validation subjects, if there are any."""
        return self._make_validation()

    def fit(
        self,
        model: nn.Module,
        loss: Loss,
        *,
        steps: int,
        batch_size: int = 1,
        patches: Patches | None = None,
        learning_rate: float = 1e-3,
        optimisers: Sequence[Optimizer] = (),
        alongside: Sequence[nn.Module] = (),
        cosine_decay: bool = True,
        first_cycle: int | None = None,
        schedule: Callable[[float], float] | None = None,
        clip: float | None = None,
        average: float = 0,
        validate: Callable[[Any], Tensor] | None = None,
        keep_best: bool = False,
        patience: int | None = None,
        mixed_precision: bool = False,
    ) -> None:
        """Minimise `loss(batch)`. A killed run resumes to the very same weights.

        `docs/training.md` explains each keyword.
        """
        number, device = len(self.curves) + 1, next(model.parameters()).device
        optimisers = optimisers or [
            torch.optim.AdamW(model.parameters(), learning_rate, fused=True)
        ]
        state = FitState(model, [part.to(device) for part in alongside], optimisers, average)
        checkpoint = self._resume(state, number, device)
        groups = [group for optimiser in optimisers for group in optimiser.param_groups]
        rates = [group["lr"] for group in groups]
        began = time.perf_counter()
        drawn = (self.pair, batch_size, self._reuse, self._seed)
        batches = PatchBatches(*drawn, patches) if patches else PairBatches(*drawn)
        # A loss may take gradients of its own, so only `validate` goes without.
        own_loss = loss if len(optimisers) == 1 else None
        measure = torch.no_grad()(validate) if validate else own_loss
        held_out = batches.for_validation(self.validation) if measure and steps else []
        self.batch_seconds += time.perf_counter() - began
        precision = _precision(device, mixed_precision)

        state.modules.train()
        saved = time.perf_counter()
        while state.step < steps and state.checks_since_best < (patience or math.inf):
            step, started = state.step, time.perf_counter()
            batch = batches(step)
            self.batch_seconds += time.perf_counter() - started
            if schedule or cosine_decay:
                factor = schedule(step / steps) if schedule else cosine(step, first_cycle or steps)
                for group, rate in zip(groups, rates, strict=True):
                    group["lr"] = rate * factor
            _seed(derive_seed(self._seed, number, step), device)
            state.count_step(_descend(_each(loss, batch), optimisers, clip, precision))
            if state.step * CHECKS // steps > step * CHECKS // steps:
                with state.as_in_use():
                    _seed(derive_seed(self._seed, "validation"), device)
                    values = [next(_each(measure or loss, each)).item() for each in held_out]
                    state.add_point(fmean(values) if values else None, keep_best or bool(patience))
            state.seconds += (now := time.perf_counter()) - started
            if now - saved > CHECKPOINT_SECONDS:
                saved = now
                self._progress(f"step {state.step} of {steps}{_latest(state.curves)}")
                if checkpoint:
                    state.save(checkpoint)
        self.curves.append(state.finish())

    def _resume(self, state: FitState, number: int, device: torch.device) -> Path | None:
        checkpoint = self._checkpoints and self._checkpoints / f"fit-{number}.h5"
        if checkpoint and checkpoint.exists():
            state.restore(checkpoint, device)
            self.resumed_seconds += state.seconds
            self._progress(f"resuming after step {state.step}")
        return checkpoint


def _seed(seed: int, device: torch.device) -> None:
    """`torch.manual_seed` also visits every backend that is not in use, which takes a while."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


def _precision(device: torch.device, is_mixed: bool) -> Precision:
    """bfloat16 needs no scaling of the loss, and so no state to resume."""
    is_on = is_mixed and device.type == "cuda" and torch.cuda.is_bf16_supported(False)
    return partial(torch.autocast, "cuda", torch.bfloat16) if is_on else nullcontext


def _each(loss: Loss, batch: Any) -> Iterator[Tensor]:
    values = loss(batch)
    yield from [values] if isinstance(values, Tensor) else values


def _descend(
    losses: Iterator[Tensor],
    optimisers: Sequence[Optimizer],
    clip: float | None,
    precision: Precision,
) -> list[Tensor]:
    """Each optimiser takes its step before the next one's loss is computed."""
    values = []
    for optimiser in optimisers:
        with precision():
            value = next(losses, None)
        if value is None:
            break
        own = [x for group in optimiser.param_groups for x in group["params"] if x.requires_grad]
        optimiser.zero_grad()
        value.backward(inputs=own if len(optimisers) > 1 else None)
        if clip:
            nn.utils.clip_grad_norm_(own, clip, foreach=True)
        optimiser.step()
        values.append(value)
    if len(values) < len(optimisers) or next(losses, None) is not None:
        raise UserError(
            f"There are {len(optimisers)} optimisers. Make the loss yield one for each."
        )
    return values


def _latest(curves: dict[str, list[Any]]) -> str:
    names = ("training", "validation") if curves["steps"] else ()
    return "".join(f", {name} {curves[name][-1]}" for name in names if curves[name][-1] is not None)
