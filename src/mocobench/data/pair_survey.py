"""Finding each moving scan's still one, and registering the two, before any long job."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from mocobench.core.journal import JOURNAL
from mocobench.data.alignment import Alignment, align
from mocobench.data.formats.opening import blaming
from mocobench.data.inventory import some
from mocobench.data.naming import without_extension
from mocobench.data.pair_names import read_ratings
from mocobench.data.pairs import PairedSlice, resample
from mocobench.data.settings import PhaseAxis
from mocobench.data.stack import Stack
from mocobench.data.survey import Found, Survey, own_code
from mocobench.data.user_scan import open_user_scan
from mocobench.errors import UserError


def join_pairs(survey: Survey) -> None:
    """Give each moving scan its still one, and each scan its rating."""
    ratings = read_ratings(survey.folder)
    by_file = {name: scan for scan in survey.scans for name in (*scan.files, *scan.copies)}
    for scan in survey.scans.copy():
        in_set = ratings.get(without_extension(scan.file_name))
        scan.rating = in_set if scan.row.rating is None else scan.row.rating
        if scan.label not in survey.still_files:
            continue
        stills = {by_file[name].label for name in survey.still_files[scan.label] if name in by_file}
        if not stills:
            survey.scans.remove(scan)
            survey.left_out["It holds real motion, and has no still scan."].append(scan.label)
        elif len(stills) > 1 or stills <= survey.still_files.keys():
            survey.faults.append(
                f"{scan.label}: Its reference is {some(sorted(stills))}. Name one scan, which "
                "has no reference itself."
            )
        else:
            scan.still = by_file[stills.pop()]
    survey.refuse_faults()


def register_pairs(survey: Survey) -> dict[str, Alignment]:
    """By each moving scan's label. Its slices are cut down to those that the still scan shares."""
    alignments, phase_axis = {}, survey.settings.phase_axis
    pairs = [(scan, scan.still) for scan in survey.scans if scan.still]
    for moving, still in tqdm(pairs, "Registering pairs", unit="pair", delay=2):
        try:
            with blaming(f"{moving.label} and {still.label}"):
                found = JOURNAL.recall(
                    (own_code(), moving.checksum, still.checksum, phase_axis, moving.slices),
                    partial(_register, survey.folder, moving, still, phase_axis),
                )
        except UserError as error:
            survey.faults.append(str(error))
            continue
        if found["slices"] != moving.slices:
            reason = "They hold too little of the head that the still scan shows."
            survey.left_out[reason].append(f"slices of {moving.label}")
        moving.slices, alignments[moving.label] = found["slices"], Alignment(**found["alignment"])
    survey.refuse_faults()
    return alignments


def _register(
    folder: Path, moving: Found, still: Found, phase_axis: PhaseAxis | None
) -> dict[str, Any]:
    stack, fixed = (
        Stack.of(
            open_user_scan(scan.kind, [folder / name for name in scan.files], phase_axis)
        ).loaded()
        for scan in (moving, still)
    )
    alignment = align(stack, fixed)

    def is_shared(number: int, image: np.ndarray) -> bool:
        there = resample(fixed, alignment.to_still, number, image.shape, order=1)
        return PairedSlice(image, *there, tuple(stack.spacing[1:])).can_be_scored

    images = zip(moving.slices, stack.read(moving.slices), strict=True)
    if not (slices := [number for number, image in images if is_shared(number, image)]):
        raise UserError("They share too little of the head in the slices within `height`.")
    return {"alignment": asdict(alignment), "slices": slices}
