"""`mocobench correct`: apply a method to the user's own scan."""

from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm, trange

from mocobench.core.files import atomic, read_json
from mocobench.core.scan import Scan
from mocobench.data.settings import PhaseAxis
from mocobench.data.user_scan import (
    UserScan,
    check_output,
    read_user_scan,
    refuse_input,
    write_reconstruction,
)
from mocobench.devices import resolve_device
from mocobench.errors import UserError, unknown
from mocobench.plugins.corrector import Corrector, uncorrected
from mocobench.plugins.discovery import DETECTOR, find_method
from mocobench.plugins.method import Method
from mocobench.reporting.case_figures import before_and_after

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
    volume = read_user_scan(source, phase_axis)
    _check_targets(volume, output, picture, force)
    device = resolve_device(device)
    corrector = _load_corrector(volume, method, run, scenario, device, unchecked)
    outcomes = []
    for index in trange(len(volume), desc=method, unit="slice", disable=None):
        scan = Scan.from_kspace(volume.kspace(index).to(device), volume.spacing)
        outcomes.append(corrector.apply(scan))
        tqdm.write(f"Slice {index}: {outcomes[-1].action}.")
    images, actions = zip(*outcomes, strict=True)
    write_reconstruction(volume, np.stack(images), output, actions)
    if picture:
        middle = len(volume) // 2
        before = uncorrected(Scan.from_kspace(volume.kspace(middle)))
        with atomic(picture) as scratch:
            before_and_after(before, images[middle], corrector.method.declaration.title, scratch)


def _check_targets(volume: UserScan, output: Path, picture: Path | None, force: bool) -> None:
    check_output(volume, output)
    if picture and picture.suffix.lower() not in PICTURES:
        raise UserError(f"The picture {picture} must end in one of {', '.join(PICTURES)}.")
    if picture:
        refuse_input(volume, picture)
    for target in filter(None, (output, picture)):
        if target.exists() and not force:
            raise UserError(f"{target} exists. Name another file, or add --force.")


def _load_corrector(
    volume: UserScan,
    name: str,
    run: Path | None,
    scenario: str | None,
    device: str,
    unchecked: bool,
) -> Corrector:
    """The method, with the detector if it wants a mask and the run has one."""
    record = read_json(run / "run.json") if run else {"methods": [], "detector": None}
    entry = next((entry for entry in record["methods"] if entry["name"] == name), None)
    method = _load(find_method(entry["method"] if entry else name), entry, run, scenario, device)
    declaration = method.declaration
    required = declaration.functions["correct"].required
    if declaration.needs("truth"):
        raise UserError(f"{name} needs the true motion, which only a simulation has.")
    if volume.magnitude_only and declaration.constants.get(
        "NEEDS_KSPACE", declaration.needs("mask")
    ):
        raise UserError(
            f"{name} needs raw k-space, and {volume.paths[0]} holds only magnitudes. Give the "
            "scan's raw data, or use an image method that a run has trained on scans like it."
        )
    if (declaration.is_trained and not entry) or ("mask" in required and not record["detector"]):
        raise UserError(f"{name} needs a trained network. {_how_to_train(name)}")
    # Only the phantom, which has no end of subjects, gives no count of them.
    if declaration.is_trained and not unchecked and record["data"]["subjects"]["train"] is None:
        raise UserError(
            f"The network of {name} in {run} has seen only the phantom, and could erase real "
            f"anatomy. {_how_to_train(name)} If this scan is a phantom too, add --unchecked."
        )
    has_detector = declaration.needs("mask") and record["detector"]
    detector = _load(DETECTOR, record["detector"], run, scenario, device) if has_detector else None
    # What a network has learnt may not hold for this scan, so the scan itself must show motion.
    relies_on_network = declaration.is_trained or "mask" in required
    return Corrector(
        method, detector, not volume.magnitude_only, relies_on_network and not unchecked
    )


def _how_to_train(name: str) -> str:
    return (
        f"Train one on still scans like yours, with 'mocobench run data=FOLDER methods={name} "
        "out=OUT', and give '--run OUT' here."
    )


def _load(
    path: Path, entry: dict[str, Any] | None, run: Path | None, scenario: str | None, device: str
) -> Method:
    if entry is None or run is None:
        return Method(path, {}, device)
    scenario = scenario or next(iter(entry["scenarios"]))
    if scenario not in entry["scenarios"]:
        raise unknown("scenario", scenario, entry["scenarios"])
    files = entry["scenarios"][scenario]
    method = Method(path, files["parameters"], device)
    if files["model"]:
        method.load(run / files["model"])
    return method
