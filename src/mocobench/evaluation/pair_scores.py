"""Scoring a whole scan against a still one, as a run scores a real pair."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
from joblib import Parallel, delayed

from mocobench.data.alignment import Alignment
from mocobench.data.pairs import PairedSlice, as_spline, resample
from mocobench.data.stack import Stack
from mocobench.evaluation.protocols import View, view_for_scoring
from mocobench.evaluation.scoring import apply_metrics
from mocobench.evaluation.settings import Scoring
from mocobench.tracks.real_pairs import pair_labels


def score_slices(
    image: Stack, still: Stack, alignment: Alignment, metrics: Mapping[str, Path]
) -> Iterator[dict[str, float | None] | None]:
    """For each slice, or None where the two scans share too little of the head."""
    spline, spacing = as_spline(still), tuple(image.spacing[1:])

    def view_of(number: int) -> View | None:
        (moving,) = image.read([number])
        there = resample(spline, alignment.to_still, number, moving.shape, is_spline=True)
        if not (pair := PairedSlice(moving, *there, spacing)).can_be_scored:
            return None
        scan, reference = map(torch.from_numpy, (moving, pair.reference))
        scoring = Scoring(protocol="percentile")
        return view_for_scoring(scan, reference, scoring, pair_labels(pair), spacing)

    # A metric is a plugin, which must not run beside another.
    threads = Parallel(-1, prefer="threads", return_as="generator")
    for view in threads(map(delayed(view_of), range(image.shape[0]))):
        yield view and apply_metrics(metrics, view)
