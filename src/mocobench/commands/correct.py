"""`mocobench correct`: apply a method to the user's own scan."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from mocobench.core.files import atomic
from mocobench.data.settings import PhaseAxis
from mocobench.data.user_scan import (
    UserScan,
    check_output,
    refuse_input,
    write_reconstruction,
)
from mocobench.devices import resolve_device
from mocobench.errors import UserError
from mocobench.library.correcting import load_corrector
from mocobench.library.reading import read
from mocobench.plugins.corrector import uncorrected
from mocobench.reporting.case_figures import before_and_after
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
    device: str,
    force: bool,
    unchecked: bool,
) -> None:
    scans = read(source, phase_axis)
    _check_targets(scans, output, picture, force)
    device = resolve_device(device)
    corrector = load_corrector(
        method,
        StoredRun(run) if run else None,
        scenario,
        {},
        device=device,
        magnitudes=str(scans.paths[0]) if scans.magnitude_only else None,
        unchecked=unchecked,
    )
    images, actions = [], []
    for index, scan in enumerate(tqdm(scans, desc=method, unit="slice", disable=None)):
        correction = corrector.apply(scan.to(device))
        tqdm.write(f"Slice {index}: {correction.action}.")
        images.append(correction.image.abs().float().numpy())
        actions.append(correction.action)
    write_reconstruction(scans, np.stack(images), output, actions)
    if picture:
        middle = len(scans) // 2
        before = uncorrected(scans[middle]).abs().numpy()
        with atomic(picture) as scratch:
            before_and_after(before, images[middle], corrector.method.declaration.title, scratch)


def _check_targets(scans: UserScan, output: Path, picture: Path | None, force: bool) -> None:
    check_output(scans, output)
    if picture and picture.suffix.lower() not in PICTURES:
        raise UserError(f"The picture {picture} must end in one of {', '.join(PICTURES)}.")
    if picture:
        refuse_input(scans, picture)
    for target in filter(None, (output, picture)):
        if target.exists() and not force:
            raise UserError(f"{target} exists. Name another file, or add --force.")
