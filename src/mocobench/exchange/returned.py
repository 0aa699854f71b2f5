"""Checking a folder of images that were corrected elsewhere."""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import h5py
import numpy as np

from mocobench.core.files import files_in
from mocobench.errors import UserError
from mocobench.exchange.exporting import TRAINING, case_file
from mocobench.runs.stored import StoredRun

DATASET = "reconstruction"
# No correction changes the brightness by this factor, but another Fourier transform's scale does.
MOST_GAIN = 4
# A result that is this much more like the scan when turned or mirrored has other axes.
CLEARLY_BETTER = 0.25
TURNS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "transposed": np.transpose,
    "mirrored along readout": np.flipud,
    "mirrored along phase": np.fliplr,
    "rotated by 180°": np.flip,
    "shifted by half its size": np.fft.ifftshift,
}


def returned_images(run: StoredRun, folder: Path) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each scenario, case and magnitude image. After the last, one error names every fault."""
    if not folder.is_dir():
        raise UserError(f"{folder} is no folder. Name the one that holds SCENARIO/CASE.h5.")
    expected = {case_file(*key): key for key in product(run.scenarios, run.cases)}
    names = (path.relative_to(folder) for path in files_in(folder))
    found = {name for name in names if name.suffix == ".h5" and name.parts[1:-1] != (TRAINING,)}
    faults = dict.fromkeys(expected.keys() - found, "is missing")
    faults |= dict.fromkeys(found - expected.keys(), "is no case of this run. Remove it")
    for name in sorted(found & expected.keys()):
        uncorrected = run.case(*expected[name]).scan.image().abs().numpy()
        try:
            image = _read(folder / name, uncorrected.shape)
            _check_likeness(image, uncorrected, run.settings.scoring.protocol != "paper")
        except UserError as fault:
            faults[name] = str(fault)
        else:
            yield *expected[name], image
    if faults:
        lines = (f"  {name} {faults[name]}." for name in sorted(faults))
        raise UserError("\n".join([f"Nothing was imported. Mend these in {folder}:", *lines]))


def _read(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    try:
        with h5py.File(path, "r", locking=False) as file:
            if not isinstance(stored := file.get(DATASET), h5py.Dataset):
                raise UserError(f"has no dataset '{DATASET}'")
            # MATLAB and `mocobench correct` may add axes of length 1.
            if tuple(length for length in stored.shape or () if length != 1) != shape:
                raise UserError(f"has shape {stored.shape}, where its `image` has {shape}")
            values = stored[()].reshape(shape)
    except OSError:
        raise UserError("is not HDF5, or is cut short. From MATLAB, save with -v7.3") from None
    if values.dtype.names == ("real", "imag"):  # MATLAB's complex numbers.
        values = values["real"] + 1j * values["imag"]
    if values.dtype.kind not in "iufc":
        raise UserError(f"holds {values.dtype}, and not numbers")
    if not (magnitudes := abs(values + 0j)).max() <= np.finfo(np.float32).max:
        raise UserError("holds NaN or infinity")
    return magnitudes.astype(np.float32)


def _check_likeness(image: np.ndarray, uncorrected: np.ndarray, scale_counts: bool) -> None:
    """A slip in the exchange would otherwise pass for a poor method."""
    if not image.any():
        return
    image, uncorrected = image.astype(float), uncorrected.astype(float)
    gain = np.linalg.norm(image) / np.linalg.norm(uncorrected)
    if scale_counts and not 1 / MOST_GAIN < gain < MOST_GAIN:
        raise UserError(f"is {gain:.3g} times as bright as its `image`. Keep that scale")
    errors = {
        name: np.linalg.norm(turned / gain - uncorrected)
        for name, turn in TURNS.items()
        if (turned := turn(image)).shape == image.shape
    }
    best = min(errors, key=errors.__getitem__)
    if errors[best] < (1 - CLEARLY_BETTER) * np.linalg.norm(image / gain - uncorrected):
        raise UserError(f"looks {best}. Write it with the axes of its `image`")
