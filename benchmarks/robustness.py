"""Check that the lead of `rigid` does not come from sharing the simulator's arithmetic.

    python -m benchmarks.robustness DATA_FOLDER [--cases N] [--ddo-in]

DATA_FOLDER holds `open-ms/` and `raw-samples/`. Heads are moved here by SciPy's splines, and
k-space comes from NumPy's FFT. The project's own simulation draws the poses, but for `long`
and `unsettled`.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy import io

from benchmarks.spin_echo import centred, move
from mocobench import Motion, Scan
from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from mocobench.evaluation.protocols import view_for_scoring
from mocobench.evaluation.settings import Scoring
from mocobench.plugins.discovery import find_method
from mocobench.plugins.method import Method
from mocobench.tracks.simulated.line_orders import assign_shots
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.trajectories import draw_trajectory

PAPER = {"trajectory": "excursions", "rotation": 10, "translation": 1.72, "reference_pose": "rest"}
SCENARIOS = {
    "still": Scenario(trajectory="still"),
    "light": Scenario(movements=(6, 10), **PAPER),
    "heavy": Scenario(movements=(16, 20), **PAPER),
    "steps": Scenario(trajectory="steps"),
    "multishot": Scenario(trajectory="steps", movements=(7, 7), order="interleaved"),
    "drift": Scenario(trajectory="drift", movements=(1, 3)),
    "long": Scenario(**PAPER),
    "unsettled": Scenario(**PAPER | {"reference_pose": "centre"}),
}
# The lines in the longest excursion, and the degrees and mm by which the head then misses its rest.
OWN_EXCURSIONS = {"long": (30, 0.0), "unsettled": (12, 0.5)}
NOISE = 0.004


@dataclass(frozen=True)
class Head:
    image: np.ndarray
    """Complex (readout, phase), with a peak of 1."""
    pixel: float
    """In mm."""
    maps: np.ndarray | None = None
    noise: float = NOISE
    """Added to each part of each sample, after the motion."""


def open_ms(folder: Path, count: int) -> list[Head]:
    settings = DataSettings(source="open-ms", folder=folder, split=(3, 1, 2), matrix=320)
    slices = prepare_slices(build_catalog(settings, 0), "validation", range(count))
    return [Head(still.image, still.spacing[0]) for _, still in slices]


def larson(folder: Path) -> Head:
    """Measured k-space, with its own phase and noise. The file gives no pixel size."""
    kspace = np.roll(io.loadmat(folder / "larson/se_t1_sag_data.mat")["data"], (1, 1), (0, 1))
    image = centred(np.fft.ifft2, kspace)
    return Head(image / np.abs(image).max(), pixel=1.0, noise=0)


def aligned_sense(folder: Path) -> Head:
    """A complex image and 32 measured coil maps, whose shading goes into the image."""
    record = io.loadmat(folder / "alignedSENSE/xGT.mat")
    maps = np.moveaxis(record["S"].squeeze(), -1, 0)
    shading = np.linalg.norm(maps, axis=0)
    image = record["xGT"] * shading
    return Head(image / np.abs(image).max(), 1.8, maps / np.maximum(shading, 1e-12))


def excursions(lines: int, longest: int, rest_error: float, rng: np.random.Generator) -> np.ndarray:
    """Poses (line, 3) within 8° and 3 mm, that last from 1 to `longest` lines."""
    poses, end = np.zeros((lines, 3)), 0
    while (start := end + rng.integers(lines // 16, lines // 4)) < lines:
        end = start + rng.integers(1, longest, endpoint=True)
        poses[start:end] = rng.uniform(-1, 1, 3) * [8, 3, 3]
        poses[end:] = rest_error * rng.uniform(-1, 1, 3)
    return poses


def acquire(head: Head, motion: str, seed: int) -> tuple[Scan, Motion]:
    scenario, rng = SCENARIOS[motion], np.random.default_rng(seed)
    shots = assign_shots(scenario, np.ones(head.image.shape[1], bool))
    if motion in OWN_EXCURSIONS:
        poses = excursions(len(shots), *OWN_EXCURSIONS[motion], rng)
    else:
        poses = draw_trajectory(scenario, shots.max() + 1, rng)[shots, :3]
        if scenario.reference_pose == "centre":
            poses -= poses[len(poses) // 2]
    maps = np.ones((1, *head.image.shape)) if head.maps is None else head.maps
    kspace = head.noise * (rng.normal(size=maps.shape) + 1j * rng.normal(size=maps.shape))
    for pose in np.unique(poses, axis=0):
        lines = (poses == pose).all(1)
        kspace[..., lines] += centred(np.fft.fft2, maps * move(head.image, pose, head.pixel))[
            ..., lines
        ]
    spacing = (head.pixel, head.pixel)
    scan = Scan(torch.from_numpy(kspace).cfloat(), torch.from_numpy(shots), spacing)
    return scan, Motion(torch.from_numpy(poses).float())


def psnr(image: torch.Tensor, head: Head, scenario: Scenario) -> float:
    """Inside the head, and after registration where no pose is the resting one."""
    scoring = Scoring(protocol="masked", registration=scenario.reference_pose == "centre")
    view = view_for_scoring(image.abs(), torch.from_numpy(head.image).abs().float(), scoring)
    error = (view.image - view.reference)[view.region].square().mean()
    return float(-10 * (error + 1e-8).log10())


def experiments(folder: Path, count: int) -> Iterator[tuple[str, str, list[Head]]]:
    samples = folder / "raw-samples"
    line_by_line = ("light", "heavy", "long", "unsettled", "steps", "drift")
    for source, heads, scenarios in (
        ("open-ms", open_ms(folder / "open-ms", count), line_by_line),
        ("Larson", [larson(samples)] * count, ("still", *line_by_line)),
        ("alignedSENSE", [aligned_sense(samples)] * count, ("still", "unsettled", "multishot")),
    ):
        yield from ((source, name, heads) for name in scenarios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds open-ms/ and raw-samples/")
    parser.add_argument("--cases", type=int, default=3, help="cases in each row")
    parser.add_argument("--ddo-in", action="store_true", help="add ddo_in on light and heavy")
    arguments = parser.parse_args()
    # Each column's method, and whether it is given the true mask.
    columns = {
        "corrupted": ("corrupted", False),
        "rigid": ("rigid", True),
        "rigid, no mask": ("rigid", False),
        "known_motion": ("known_motion", False),
    } | ({"ddo_in": ("ddo_in", True)} if arguments.ddo_in else {})
    print(f"| Data | Motion | {' | '.join(columns)} |\n|{' --- |' * (2 + len(columns))}")
    for source, name, heads in experiments(arguments.folder, arguments.cases):
        scenario, cells = SCENARIOS[name], []
        cases = [acquire(head, name, seed) for seed, head in enumerate(heads)]
        for method_name, has_mask in columns.values():
            if method_name == "ddo_in" and scenario.trajectory != "excursions":
                cells.append("")
                continue
            method = Method(find_method(method_name), {})
            results = (
                method.correct(scan, 0, motion.mask if has_mask else None, motion)
                for scan, motion in cases
            )
            pairs = zip(results, heads, strict=True)
            cells.append(f"{np.mean([psnr(r.image, head, scenario) for r, head in pairs]):.1f}")
        print(f"| {source} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
