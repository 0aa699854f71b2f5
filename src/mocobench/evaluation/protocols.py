"""Scoring protocols: which pixels count, and on what intensity scale."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import torch
from scipy import ndimage
from torch import Tensor

from mocobench.data.head import head_mask
from mocobench.evaluation.registration import register
from mocobench.evaluation.settings import SMALLEST_MATRIX, Scoring

LEAST_CONTRAST = 0.6
LEAST_CORRELATION = 0.3
PERCENTILES = (1, 99.9)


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
    background: Tensor
    """Those outside it. In a real pair, what only one scan shows is in neither."""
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


def view_for_scoring(
    image: Tensor,
    reference: Tensor,
    scoring: Scoring,
    labels: Mapping[str, Tensor] | None = None,
    spacing: tuple[float, ...] = (1.0, 1.0),
) -> View:
    """Prepare two (readout, phase) magnitude images. The label `head` overrides the mask."""
    labels = dict(labels or {})
    head = labels.pop("head").bool() if "head" in labels else head_mask(reference)
    background = labels.pop("background", ~head).bool()
    if scoring.registration:
        image = register(image, reference, head)
    view = partial(
        View,
        whole=image / reference.max(),
        whole_reference=reference / reference.max(),
        head=head,
        background=background,
        labels=labels,
        spacing=tuple(spacing),
        blank=is_blank(image, reference),
    )
    if scoring.protocol == "paper":
        centre = tuple(slice(n // 4, n // 4 + n // 2) for n in image.shape)
        region = torch.ones_like(head[centre])
        return view(_stretch(image[centre]), _stretch(reference[centre]), region)
    box = _bounding_box(head)
    if scoring.protocol == "percentile":
        image, reference = (_between_percentiles(part, head) for part in (image, reference))
    else:
        peak = reference[head].max()
        image, reference = image / peak, reference / peak
    image, reference = (part.clamp(0, 1) * head for part in (image, reference))
    return view(image[box], reference[box], head[box])


def _stretch(image: Tensor) -> Tensor:
    shifted = image - image.min()
    return shifted / shifted.max().clamp_min(1e-30)


def _between_percentiles(image: Tensor, head: Tensor) -> Tensor:
    low, high = image[head].quantile(image.new_tensor(PERCENTILES) / 100)
    return (image - low) / (high - low).clamp_min(1e-30)


def _bounding_box(mask: Tensor) -> tuple[slice, ...]:
    """Around the mask, or the whole image if that would be too small for VIF."""
    (box,) = ndimage.find_objects(mask.int().numpy())
    return box if min(mask[box].shape) >= SMALLEST_MATRIX // 2 else (slice(None),) * 2
