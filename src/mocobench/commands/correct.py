"""`mocobench correct`: apply a method to the user's own scan."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import trange

from mocobench.data.settings import PhaseAxis
from mocobench.data.user_scan import check_output, read_user_scan, write_reconstruction
from mocobench.devices import resolve_device
from mocobench.errors import Skip, UserError, unknown
from mocobench.files import atomic, read_json
from mocobench.plugins.discovery import DETECTOR, find_method
from mocobench.plugins.method import Method
from mocobench.reporting.case_figures import before_and_after
from mocobench.scan import Scan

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
) -> None:
    volume = read_user_scan(source, phase_axis)
    check_output(volume, output)
    if picture and picture.suffix.lower() not in PICTURES:
        raise UserError(f"The picture {picture} must end in one of {', '.join(PICTURES)}.")
    for target in filter(None, (output, picture)):
        if target.exists() and not force:
            raise UserError(f"{target} exists. Name another file, or add --force.")
    device = resolve_device(device)
    corrector, detector = _load_methods(method, run, scenario, device)
    declaration = corrector.declaration
    if volume.magnitude_only and declaration.constants.get(
        "NEEDS_KSPACE", declaration.needs("mask")
    ):
        raise UserError(
            f"{method} needs raw k-space, and {source} holds only magnitudes. Give the scan's raw "
            "data, or use a method that works on images, such as unet."
        )
    images = []
    for index in trange(len(volume), desc=method, unit="slice", disable=None):
        scan = Scan.from_kspace(volume.kspace(index).to(device), volume.spacing)
        try:
            images.append(_correct_slice(scan, corrector, detector))
        except Skip as reason:
            print(f"Slice {index} is left as it was: {reason}", file=sys.stderr)
            images.append(_uncorrected(scan))
    write_reconstruction(volume, np.stack(images), output)
    if picture:
        middle = len(volume) // 2
        before = _uncorrected(Scan.from_kspace(volume.kspace(middle)))
        with atomic(picture) as scratch:
            before_and_after(before, images[middle], declaration.title, scratch)


def _uncorrected(scan: Scan) -> np.ndarray:
    if not scan.measured.any():
        return np.zeros(scan.kspace.shape[1:], np.float32)
    return scan.image().abs().numpy(force=True)


def _correct_slice(scan: Scan, corrector: Method, detector: Method | None) -> np.ndarray:
    if not scan.measured.any():
        return _uncorrected(scan)
    found = detector.correct(scan, 0).mask if detector else None
    mask = None if found is None else found.to(scan.kspace.device)
    return corrector.correct(scan, 0, mask).image.abs().float().numpy()


def _load_methods(
    name: str, run: Path | None, scenario: str | None, device: str
) -> tuple[Method, Method | None]:
    """The method, and the detector if it wants a mask and the run has one."""
    record = read_json(run / "run.json") if run else {"methods": [], "detector": None}
    entry = next((entry for entry in record["methods"] if entry["name"] == name), None)
    method = _load(find_method(entry["method"] if entry else name), entry, run, scenario, device)
    declaration = method.declaration
    required = declaration.functions["correct"].required
    if declaration.needs("truth"):
        raise UserError(f"{name} needs the true motion, which only a simulation has.")
    if ("model" in required and not entry) or ("mask" in required and not record["detector"]):
        raise UserError(
            f"{name} needs a trained network. Make one with 'mocobench run methods={name}', and "
            "add '--run results/quick' here."
        )
    if not (declaration.needs("mask") and record["detector"]):
        return method, None
    return method, _load(DETECTOR, record["detector"], run, scenario, device)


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
