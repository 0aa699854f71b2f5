"""What every method must do, checked on small synthetic cases."""

import traceback
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from skimage.data import shepp_logan_phantom
from skimage.transform import resize
from torch import Tensor

from mocobench.core.case import Case
from mocobench.data.slices import Slice
from mocobench.errors import Skip, UserError
from mocobench.plugins.method import Method
from mocobench.plugins.training import Training
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.simulate import simulate

GAIN = 2.0**-14  # About fastMRI's scale. A power of two changes no rounding.
MOST_TRAINING_STEPS = 3


@dataclass(frozen=True)
class Outcome:
    title: str
    status: str = "ok"
    advice: str = ""


def check_method(path: Path, parameters: Mapping[str, Any]) -> Iterator[Outcome]:
    methods: list[Method] = []
    yield _attempt("loads and trains", lambda: methods.append(_prepare(path, parameters)), path)
    for method in methods:
        for title, check in CHECKS.items():
            yield _attempt(title, lambda check=check, method=method: check(method), path)


@cache
def sample_case(shape: tuple[int, int] = (64, 64), coils: int = 1, moves: bool = True) -> Case:
    image = resize(shepp_logan_phantom(), shape).astype(np.complex64)
    still = Slice("sample", "phantom", "T2", image, (3.0, 3.0), np.ones(shape[1], bool), True)
    scenario = Scenario(
        trajectory="excursions" if moves else "still",
        movements=(4, 4),
        coils=coils,
        reference_pose="rest",
    )
    return simulate(still, scenario, seed=1)


def _prepare(path: Path, parameters: Mapping[str, Any]) -> Method:
    method = Method(path, parameters)
    if method.declaration.is_trained:
        method = method.with_steps("train", MOST_TRAINING_STEPS)
        pair = replace(sample_case(), given_mask=sample_case().mask)
        method.train(Training(lambda _: deepcopy(pair), seed=0), seed=0)
    return method


def _attempt(title: str, check: Callable[..., str | None], path: Path) -> Outcome:
    try:
        advice = check()
    except Skip as reason:
        return Outcome(title, "skipped", str(reason))
    except UserError as error:
        advice = str(error)
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        where = f"line {lines[-1]} of {path.name}" if lines else path.name
        advice = f"{type(error).__name__}: {error}. Mend {where}, or raise Skip if it cannot apply."
    return Outcome(title, "FAILED", advice) if advice else Outcome(title)


def _magnitude(method: Method, case: Case, gain: float = 1) -> Tensor:
    scan = replace(case.scan, kspace=gain * case.scan.kspace).to("cpu")
    return method.correct(scan, 0, deepcopy(case.mask), deepcopy(case.motion)).image.abs().float()


def _runs_on(*cases: dict[str, Any]) -> Callable[[Method], None]:
    def check(method: Method) -> None:
        for options in cases:
            _magnitude(method, sample_case(**options))

    return check


def _keeps_scale(method: Method) -> str | None:
    case = sample_case()
    plain, scaled = _magnitude(method, case), _magnitude(method, case, GAIN) / GAIN
    ratio = float(plain.norm() / case.scan.image().norm())
    if (plain - scaled).norm() > 0.05 * plain.norm():
        return (
            "The result does not scale with the input. Divide by the peak first, and multiply back."
        )
    # A network has not been trained for long enough here to get the level right.
    if not method.declaration.is_trained and not 0.5 < ratio < 2:
        return (
            f"The result is {ratio:.3g} times as bright as the input. Use an orthonormal FFT, and "
            "undo any scaling."
        )
    return None


def _keeps_input(method: Method) -> str | None:
    case = sample_case()
    scan, mask = case.scan.to("cpu"), deepcopy(case.mask)
    method.correct(scan, 0, mask, deepcopy(case.motion))
    pairs = ((scan.kspace, case.scan.kspace), (scan.shots, case.scan.shots), (mask, case.mask))
    if all(used is None or given is None or torch.equal(used, given) for used, given in pairs):
        return None
    return "It wrote into the scan or the mask. Work on a .clone()."


def _repeats(method: Method) -> str | None:
    if torch.equal(*(_magnitude(method, sample_case()) for _ in range(2))):
        return None
    return "Two runs differ. Use torch's or np.random's generator, and no clock or scratch file."


CHECKS: dict[str, Callable[[Method], str | None]] = {
    "right shape, finite values": _runs_on({}),
    "odd and non-square sizes": _runs_on({"shape": (65, 51)}, {"shape": (48, 70)}),
    "several coils": _runs_on({"coils": 4}),
    "a scan with no motion": _runs_on({"moves": False}),
    "intensity scale": _keeps_scale,
    "input left unchanged": _keeps_input,
    "same seed, same result": _repeats,
}
