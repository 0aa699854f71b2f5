"""Scoring protocols: which pixels count, and on what intensity scale."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy import ndimage
from skimage.filters import threshold_otsu
from torch import Tensor

from mocobench.evaluation.registration import register
from mocobench.evaluation.settings import SMALLEST_MATRIX, Scoring

LEAST_CONTRAST = 0.6
LEAST_CORRELATION = 0.3


@dataclass(frozen=True)
class View:
    """What a metric may ask for. Images are magnitudes in [0, 1]."""

    image: Tensor
    reference: Tensor
    region: Tensor
    """The pixels of `image` and `reference` that count. Both are 0 elsewhere."""
    whole: Tensor
    """The image before any cropping or masking, over the reference's peak."""
    whole_reference: Tensor
    head: Tensor
    """The pixels of `whole` that lie inside the head."""
    labels: Mapping[str, Tensor]
    """The case's maps on the pixels of `whole`, such as `lesions`."""
    spacing: tuple[float, ...]
    """In mm."""
    blank: Tensor
    """One flag: the image hardly shows the head, so it must not pass for clean or sharp."""


def is_blank(image: Tensor, reference: Tensor) -> Tensor:
    """Flat, faint or unrelated. Even heavy motion keeps the contrast and the outline."""
    pair = torch.stack([image, reference]).flatten(1).double()
    faint = pair[0].std() < LEAST_CONTRAST * pair[1].std()
    return faint | ~(pair.corrcoef()[0, 1] >= LEAST_CORRELATION)


def head_mask(reference: Tensor) -> Tensor:
    """The largest bright body in a magnitude image, with its holes filled."""
    smooth = ndimage.gaussian_filter(reference.numpy(), len(reference) / 160)
    margin = max(2, len(reference) // 40)
    bright = np.pad(smooth > threshold_otsu(smooth) / 2, margin)
    closed = ndimage.binary_closing(bright, iterations=margin)[margin:-margin, margin:-margin]
    labels, _ = ndimage.label(ndimage.binary_fill_holes(closed))
    return torch.from_numpy(labels == 1 + np.bincount(labels.ravel(), minlength=2)[1:].argmax())


def view_for_scoring(
    image: Tensor,
    reference: Tensor,
    scoring: Scoring,
    labels: Mapping[str, Tensor] | None = None,
    spacing: tuple[float, ...] = (1.0, 1.0),
) -> View:
    """Prepare two (readout, phase) magnitude images."""
    head = head_mask(reference)
    if scoring.registration:
        image = register(image, reference, head)
    view = partial(
        View,
        whole=image / reference.max(),
        whole_reference=reference / reference.max(),
        head=head,
        labels=dict(labels or {}),
        spacing=tuple(spacing),
        blank=is_blank(image, reference),
    )
    if scoring.protocol == "paper":
        centre = tuple(slice(n // 4, n // 4 + n // 2) for n in image.shape)
        region = torch.ones_like(head[centre])
        return view(_stretch(image[centre]), _stretch(reference[centre]), region)
    box = _bounding_box(head)
    peak = reference[head].max()
    image, reference = ((part / peak).clamp(0, 1) * head for part in (image, reference))
    return view(image[box], reference[box], head[box])


def _stretch(image: Tensor) -> Tensor:
    shifted = image - image.min()
    return shifted / shifted.max().clamp_min(1e-30)


def _bounding_box(mask: Tensor) -> tuple[slice, ...]:
    """Around the mask, or the whole image if that would be too small for VIF."""
    (box,) = ndimage.find_objects(mask.int().numpy())
    return box if min(mask[box].shape) >= SMALLEST_MATRIX // 2 else (slice(None),) * 2
