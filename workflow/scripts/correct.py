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
from mocobench.core.provenance import origin
from mocobench.core.scan import Scan
from mocobench.core.store import read_fields
from mocobench.core.stored_result import StoredResult
from mocobench.errors import Skip
from mocobench.plugins.method import Method
from mocobench.seeds import method_seed

_warmed_up: set[str] = set()


def run(
    output: Path,
    name: str,
    method: str,
    candidates: list[dict[str, Any]],
    weights: list[Path],
    choice: Path | None,
    case: Path,
    detection: Path | None,
    oracle: bool,
    family: str,
    seed: int,
    device: str,
) -> None:
    pair, seed = Case.load(case), method_seed(seed, family, name)
    winner = read_json(choice)["folds"][pair.fold]["winner"] if choice else 0
    model = weights[winner * len(weights) // len(candidates) + pair.fold] if weights else None
    corrector, training_seconds = _load(method, json.dumps(candidates[winner]), model, device)
    mask = pair.mask if oracle else None
    if detection:
        mask = torch.as_tensor(StoredResult.load(detection).mask)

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
        StoredResult(skipped=str(reason) or "no reason given", **origin()).save(output)
        return
    StoredResult.of(
        result,
        device=torch.cuda.get_device_name() if device == "cuda" else device,
        seconds=seconds,
        peak_memory_mb=_peak_memory_mb(),
        training_seconds=training_seconds,
        **origin(),
    ).save(output)


@lru_cache(1)
def _load(path: str, parameters: str, weights: Path | None, device: str) -> tuple[Method, Any]:
    method = Method(Path(path), json.loads(parameters), device)
    if weights is None:
        return method, None
    method.load(weights)
    return method, read_fields(weights)["seconds"]


def _peak_memory_mb() -> float:
    """The most that this process, or a program that it ran, has held, libraries included."""
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return peak / (2**20 if sys.platform == "darwin" else 2**10)
