"""Scoring a whole scan against a still one, as a run scores a real pair."""

from collections.abc import Mapping
from pathlib import Path

import torch

from mocobench.data.alignment import Alignment
from mocobench.data.pairs import PairedSlice, resample
from mocobench.data.stack import Stack
from mocobench.evaluation.protocols import view_for_scoring
from mocobench.evaluation.scoring import apply_metrics
from mocobench.evaluation.settings import Scoring
from mocobench.tracks.real_pairs import pair_labels


def score_slice(
    image: Stack, still: Stack, alignment: Alignment, metrics: Mapping[str, Path], number: int
) -> dict[str, float | None] | None:
    """None if the two scans share too little of the head there."""
    (moving,), spacing = image.read([number]), tuple(image.spacing[1:])
    pair = PairedSlice(moving, *resample(still, alignment.to_still, number, moving.shape), spacing)
    if not pair.can_be_scored:
        return None
    scan, reference = map(torch.from_numpy, (moving, pair.reference))
    view = view_for_scoring(
        scan, reference, Scoring(protocol="percentile"), pair_labels(pair), spacing
    )
    return apply_metrics(metrics, view)
