"""Apply one method to one case, and time it."""

import json
import resource
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from mocobench.core.case import Case
from mocobench.core.files import read_json
from mocobench.core.scan import Scan
from mocobench.core.store import read_record
from mocobench.core.stored_result import StoredResult
from mocobench.errors import Skip
from mocobench.plugins.method import Method

_warmed_up: set[str] = set()


def run(
    output: Path,
    method: str,
    candidates: list[tuple[dict[str, Any], str | None]],
    choice: str | None,
    case: str,
    detection: str | None,
    oracle: bool,
    seed: int,
    device: str,
) -> None:
    parameters, weights = candidates[read_json(Path(choice))["winner"] if choice else 0]
    corrector, training_seconds = _load(method, json.dumps(parameters), weights, device)
    pair = Case.load(Path(case))
    mask = pair.mask if oracle else None
    if detection:
        mask = torch.as_tensor(StoredResult.load(Path(detection)).mask)

    def inputs() -> tuple[Scan, int, Any, Any]:
        scan = pair.scan.to(device)
        _ = scan.coil_maps  # Every method needs them, so they are on nobody's clock.
        truth = (
            pair.motion.to(device) if pair.motion and corrector.declaration.needs("truth") else None
        )
        return scan, seed, None if mask is None else mask.to(device, copy=True), truth

    if corrector.steps("correct") and method not in _warmed_up:
        _warmed_up.add(method)
        # One step loads the kernels. If the method cannot run just one, it merely starts cold.
        with suppress(Exception):
            corrector.with_steps("correct", 1).correct(*inputs())
    try:
        result, seconds = corrector.timed(*inputs())
    except Skip as reason:
        StoredResult(skipped=str(reason) or "no reason given").save(output)
        return
    StoredResult.of(
        result,
        device=torch.cuda.get_device_name() if device == "cuda" else device,
        seconds=seconds,
        peak_memory_mb=_peak_memory_mb(),
        training_seconds=training_seconds,
    ).save(output)


@lru_cache(1)
def _load(path: str, parameters: str, weights: str | None, device: str) -> tuple[Method, Any]:
    method = Method(Path(path), json.loads(parameters), device)
    if weights is None:
        return method, None
    method.load(Path(weights))
    return method, read_record(Path(weights))["seconds"]


def _peak_memory_mb() -> float:
    """The most that this process, or a program that it ran, has held, libraries included."""
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return peak / (2**20 if sys.platform == "darwin" else 2**10)
