"""`mocobench.correct`: apply a method to a scan, with the checks of the command."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from mocobench.core.case import Case
from mocobench.core.scan import Scan
from mocobench.data.formats.kspace_checks import checked
from mocobench.data.user_scan import UserScan
from mocobench.devices import resolve_device
from mocobench.errors import UserError
from mocobench.library.arrays import as_tensor, peak_of, single, unit_for
from mocobench.plugins.corrector import Correction, Corrector
from mocobench.plugins.declaration import Declaration, read_method
from mocobench.plugins.discovery import find_method
from mocobench.plugins.job_state import as_in_a_job
from mocobench.plugins.method import Method
from mocobench.plugins.slices import correct_slices
from mocobench.runs.lending import lend
from mocobench.runs.replay import file_of
from mocobench.runs.stored import StoredRun


@as_in_a_job()
def correct(
    scan: Any,
    method: str | Path = "rigid",
    *,
    run: str | Path | StoredRun | None = None,
    scenario: str | None = None,
    unchecked: bool = False,
    **parameters: Any,
) -> Any:
    """Correct a `Scan`, or centred k-space (coil, readout, phase), on the device that holds it.

    `method` is a name or a file, and keywords are its parameters. `run` lends its parameters and
    trained models, from `scenario`. The result's `action` says what was done. Given all the
    `Scan`s of one stack of slices, it returns a list.
    """
    if isinstance(scan, Case):
        raise UserError("A Case holds the truth too, which no method may see. Give its .scan.")
    is_stack = isinstance(scan, Sequence) and len(scan) > 0 and isinstance(scan[0], Scan)
    scans = scan if is_stack else [scan if isinstance(scan, Scan) else _from_kspace(scan)]
    if isinstance(scans, UserScan):  # It is checked, and reads each slice only when asked.
        units = (1.0,) * len(scans)
    else:
        scans, units = zip(*map(_in_single_precision, scans), strict=True)
    scan = scans[len(scans) // 2]
    lender = run if run is None or isinstance(run, StoredRun) else StoredRun(run)
    seed = fold = 0
    # A run's own case is just what its networks were trained for.
    if lender and (own := lender.find_case(scan.kspace.numpy(force=True))):
        scenario, seed, unchecked = scenario or own[0], lender.seed(*own), True
        fold = lender.fold(*own)
    corrector = load_corrector(
        method,
        lender,
        scenario,
        parameters,
        device=str(scan.kspace.device),
        magnitudes="the scan" if scan.holds_magnitudes else None,
        unchecked=unchecked,
        fold=fold,
    )
    if not is_stack:
        return _scaled(corrector.apply(scan, seed), units[0])
    return list(map(_scaled, correct_slices(corrector, scans), units, strict=True))


def _scaled(correction: Correction, unit: float) -> Correction:
    return correction if unit == 1 else replace(correction, image=unit * correction.image)


def load_corrector(
    method: str | Path,
    run: StoredRun | None,
    scenario: str | None,
    parameters: Mapping[str, Any],
    *,
    device: str,
    magnitudes: str | None,
    unchecked: bool,
    fold: int = 0,
) -> Corrector:
    """The method, with the detector if it wants a mask and the run has one.

    `magnitudes` names the input if it holds only those, and no raw k-space.
    """
    name, path = _locate(method, run)
    declaration = read_method(path)
    _check_needs(name, declaration, run, magnitudes, unchecked)
    if (device := declaration.device(device)) == "auto":
        device = resolve_device(device)
    if run is None and scenario is not None:
        raise UserError(f"The scenario '{scenario}' picks among a run's models. Name the run too.")
    if run and name in run.methods:
        loaded = lend(run, name, run.scenario_or_first(scenario), device, path, fold)
    else:
        loaded = Method(path, {}, device)
    detector = None
    if run and run.record.detector and declaration.needs("mask"):
        detector = lend(run, "detector", run.scenario_or_first(scenario), device, fold=fold)
    # What a network has learnt may not hold for this scan, so the scan itself must show motion.
    needs_evidence = (declaration.is_trained or _needs_mask(declaration)) and not unchecked
    return Corrector(loaded.with_parameters(parameters), detector, not magnitudes, needs_evidence)


def _locate(method: str | Path, run: StoredRun | None) -> tuple[str, Path]:
    if not isinstance(method, str | os.PathLike):
        raise UserError(f"The method is a {type(method).__name__}. Give its name or its file.")
    if run and method in run.methods:
        return str(method), file_of(run.methods[str(method)])
    if isinstance(method, str) and not method.lower().endswith(".py"):
        return method, find_method(method)
    return Path(method).stem, Path(method).expanduser().resolve()


def _needs_mask(method: Declaration) -> bool:
    return "mask" in method.functions["correct"].required


def _check_needs(
    name: str, method: Declaration, run: StoredRun | None, magnitudes: str | None, unchecked: bool
) -> None:
    if method.needs("truth"):
        raise UserError(f"{name} needs the true motion, which a scan alone does not give.")
    if magnitudes and method.needs_kspace:
        raise UserError(
            f"{name} needs raw k-space, and {magnitudes} holds only magnitudes. Give the "
            "scan's raw data, or use an image method that a run has trained on scans like it."
        )
    how_to_train = (
        f"Train one on still scans like yours, with 'mocobench run data=FOLDER methods={name} "
        "out=OUT', and give '--run OUT' here (in Python, run='OUT')."
    )
    lacks_model = method.is_trained and not (run and name in run.methods)
    if lacks_model or (_needs_mask(method) and not (run and run.record.detector)):
        raise UserError(f"{name} needs a trained network. {how_to_train}")
    if (
        run
        and method.is_trained
        and run.record.trained_on(run.entry(name)).is_phantom
        and not unchecked
    ):
        raise UserError(
            f"The network of {name} in {run.folder} has seen only the phantom, and could erase "
            f"real anatomy. {how_to_train} If this scan is a phantom too, add --unchecked (in "
            "Python, unchecked=True)."
        )


def _from_kspace(values: Any) -> Scan:
    kspace = as_tensor(values, "scan")
    if not kspace.is_complex() or kspace.ndim not in (2, 3):
        raise UserError(
            f"The scan is {'complex' if kspace.is_complex() else 'real'}, of shape "
            f"{tuple(kspace.shape)}. Give a Scan, or complex k-space (coil, readout, phase)."
        )
    kspace = kspace.reshape(-1, *kspace.shape[-2:])
    try:
        list(checked([(kspace / peak_of(kspace, "scan")).numpy(force=True)], oversampling=1))
    except UserError as error:
        raise UserError(f"The scan cannot be corrected. {error}") from None
    return Scan.from_kspace(kspace)


def _in_single_precision(scan: Scan) -> tuple[Scan, float]:
    """The scan as a run would hold it, and what its k-space was divided by."""
    if not isinstance(scan, Scan):
        raise UserError(f"The list holds a {type(scan).__name__}. Give a Scan for every slice.")
    kspace = as_tensor(scan.kspace, "k-space").to(torch.complex128)
    unit = unit_for(peak_of(kspace, "k-space")) if kspace.any() else 1.0
    shots = as_tensor(scan.shots, "shots").long()
    echoes = None if scan.echoes is None else as_tensor(scan.echoes, "echoes").long()
    companions = {name: single(as_tensor(image, name)) for name, image in scan.companions.items()}
    converted = replace(
        scan, kspace=single(kspace / unit), shots=shots, echoes=echoes, companions=companions
    )
    return converted.to(kspace.device), unit
