"""`mocobench correct`: apply a method to the user's own scan."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import Tensor
from tqdm import tqdm

from mocobench.core.files import atomic
from mocobench.data.results.writing import (
    check_output,
    refuse_input,
    write_reconstruction,
    writing,
)
from mocobench.data.settings import PhaseAxis
from mocobench.data.user_scan import UserScan
from mocobench.devices import resolve_device
from mocobench.errors import UserError
from mocobench.library.correcting import load_corrector
from mocobench.library.reading import read
from mocobench.plugins.corrector import Correction, uncorrected
from mocobench.plugins.slices import correct_slices
from mocobench.runs.stored import StoredRun

PICTURES = (".png", ".pdf", ".jpg")


def main(
    source: Path,
    output: Path,
    method: str,
    run: Path | None,
    scenario: str | None,
    picture: Path | None,
    phase_axis: PhaseAxis | None,
    shots: int | None,
    device: str,
    force: bool,
    unchecked: bool,
) -> None:
    scans = read(source, phase_axis, shots=shots)
    _check_targets(scans, output, picture, force)
    if device != "auto":  # Looking for a GPU takes seconds, and the method may have no use for it.
        resolve_device(device)
    corrector = load_corrector(
        method,
        StoredRun(run) if run else None,
        scenario,
        {},
        device=device,
        magnitudes=str(scans.paths[0]) if scans.magnitude_only else None,
        unchecked=unchecked,
    )
    if scans.order_source:
        # Standard output has one line for each slice, and nothing else.
        print(f"Order of the lines: {scans.order_in_words}.", file=sys.stderr)
    corrections: list[Correction] = []
    pending = correct_slices(corrector, scans)
    for correction in tqdm(pending, method, len(scans), unit="slice", disable=None):
        tqdm.write(f"Slice {len(corrections)}: {correction.action}.")
        corrections.append(correction)
    images = np.stack([correction.image.abs().float().numpy() for correction in corrections])
    title, findings = corrector.method.declaration.title, _findings(scans, corrections)
    write_reconstruction(scans, images, output, title, findings)
    if picture:
        _draw(scans, images, title, findings, picture)


def _findings(scans: UserScan, corrections: Sequence[Correction]) -> dict[str, np.ndarray]:
    # A slice that the method skipped still has the order that its file gave.
    shots = [
        order.shots if order and correction.shots is None else correction.shots
        for order, correction in zip(scans.orders, corrections, strict=True)
    ]
    found = {
        "actions": np.array([correction.action for correction in corrections]),
        "poses": _stacked([correction.poses for correction in corrections], np.nan),
        "shots": None if scans.magnitude_only else _stacked(shots, -1),
    }
    return {name: values for name, values in found.items() if values is not None}


def _stacked(parts: Sequence[Tensor | np.ndarray | None], unknown: float) -> np.ndarray | None:
    arrays = [part.numpy(force=True) if isinstance(part, Tensor) else part for part in parts]
    if (known := next((array for array in arrays if array is not None), None)) is None:
        return None
    return np.stack([np.full_like(known, unknown) if array is None else array for array in arrays])


def _draw(
    scans: UserScan, images: np.ndarray, title: str, findings: dict[str, np.ndarray], path: Path
) -> None:
    from mocobench.reporting.correction_figure import correction_figure

    middle = len(scans) // 2
    before = scans.as_shown(middle, uncorrected(scans[middle]).abs().numpy())
    after = scans.as_shown(middle, images[middle])
    motion = (findings.get("poses"), findings.get("shots"))
    with writing(path), atomic(path) as scratch:
        correction_figure(before, after, scans.spacing, title, middle, *motion).savefig(scratch)


def _check_targets(scans: UserScan, output: Path, picture: Path | None, force: bool) -> None:
    check_output(scans, output)
    if picture and picture.suffix.lower() not in PICTURES:
        raise UserError(f"The picture {picture} must end in one of {', '.join(PICTURES)}.")
    if picture and picture.resolve().is_relative_to(output.resolve()):
        raise UserError(f"The picture {picture} would lie in the result. Name a place beside it.")
    if picture:
        refuse_input(scans, picture)
    for target in filter(None, (output, picture)):
        is_taken = (
            any(target.iterdir()) if target == output and target.is_dir() else target.exists()
        )
        if is_taken and not force:
            raise UserError(f"{target} exists. Name another file, or add --force.")
