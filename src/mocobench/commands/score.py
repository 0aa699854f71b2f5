"""`mocobench score IMAGE --reference STILL`: score one real pair, as `preset=real` would."""

import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from tqdm import tqdm

from mocobench.config import load_settings
from mocobench.core.journal import sha256
from mocobench.data.alignment import align
from mocobench.data.description import UNLIKE, known_limits
from mocobench.data.formats.opening import blaming
from mocobench.data.formats.raw import RawVolume
from mocobench.data.formats.volume import check_size
from mocobench.data.inventory import kind_by_name
from mocobench.data.results.writing import writing
from mocobench.data.stack import Stack
from mocobench.data.user_scan import UserScan
from mocobench.errors import UserError
from mocobench.evaluation.pair_scores import score_slices
from mocobench.library.reading import read
from mocobench.lineup import read_metrics
from mocobench.plugins.job_state import as_in_a_job


def main(image: Path, reference: Path, metrics: str | None, output: Path | None) -> None:
    names = load_settings({"preset": "real"} | ({"metrics": metrics} if metrics else {})).metrics
    files = {name: metric.path for name, metric in read_metrics(names).items()}
    if output and output.exists():
        raise UserError(f"{output} exists. Name another file.")
    stills = read(reference)
    still = Stack.of(stills, as_shown=True).loaded()
    moving = _stored_result(image, stills, still) or Stack.of(read(image), as_shown=True).loaded()
    with blaming(f"{image} and {reference}"):
        alignment = align(moving, still)
    with as_in_a_job():
        pending = score_slices(moving, still, alignment, files)
        slices = tqdm(pending, "Scoring", moving.shape[0], unit="slice", delay=2, disable=None)
        rows = {number: scores for number, scores in enumerate(slices) if scores}
    if not rows:
        raise UserError(f"{image} and {reference} share too little of the head in every slice.")
    scores = pd.DataFrame.from_dict(rows, "index", float).rename_axis("slice")
    notes = [
        f"The reference was turned by {alignment.degrees:.2f}° and shifted by {alignment.mm:.2f} "
        f"mm. Fine detail then correlates by {alignment.likeness:.2f}.",
        f"The scans {UNLIKE}" * alignment.is_doubtful,
        f"Means over {len(rows)} of {moving.shape[0]} slices, inside the head that both scans "
        "show, each scaled from its 1st to its 99.9th percentile.",
        known_limits(map(sha256, stills.paths)),
    ]
    print(*filter(None, notes), sep="\n", file=sys.stderr)
    for name, mean in scores.mean().items():
        print(f"{name} {mean:.4f}")
    if output:
        with writing(output):
            scores.to_csv(output)


def _stored_result(path: Path, stills: UserScan, still: Stack) -> Stack | None:
    """What `mocobench correct` wrote as HDF5. It has no geometry, so it takes the still scan's."""
    if kind_by_name(path) != "HDF5" or not path.is_file():
        return None
    with blaming(path), h5py.File(path, "r", locking=False) as file:
        if "reconstruction" not in file or "kspace" in file:
            return None
        is_transposed = isinstance(stills.volume, RawVolume) and stills.volume.transposed
        shape = still.shape[:0:-1] if is_transposed else still.shape[1:]
        if file["reconstruction"].shape[1:] != shape:
            raise UserError(
                "It has no geometry, and its slices are not of the reference's size. Give the "
                "result as NIfTI."
            )
        check_size(len(file["reconstruction"]), shape)
        voxels = np.abs(file["reconstruction"][()]).astype(np.float32)
        if not 0 < voxels.max() < np.inf:
            raise UserError("It is blank, or holds NaN or infinity. Correct the scan again.")
    return Stack.holding(voxels.mT if is_transposed else voxels, still.affine)
