"""From a catalog's real pairs to cases."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mocobench.core.case import Case
from mocobench.core.companions import neighbours_of
from mocobench.core.scan import Scan
from mocobench.data.catalog import Catalog, Entry
from mocobench.data.formats.opening import blaming, open_mask
from mocobench.data.other_contrast import other_contrast
from mocobench.data.pairs import PairedSlice, resample
from mocobench.data.resampling import resample_magnitudes, square_grid
from mocobench.data.stack import Stack
from mocobench.data.user_scan import UserScan, open_user_scan
from mocobench.physics.fourier import fft
from mocobench.seeds import digest
from mocobench.tracks.paired import paired_case


def real_case(catalog: Catalog, split: str, index: int, companions: Collection[str] = ()) -> Case:
    """A slice of a moving scan with a peak of 1, and the still scan on its pixels.

    Images are brought to the run's matrix. Raw data keeps every line as it was acquired.
    """
    entry, number = catalog.order(split, moving=True)[index]
    still = next(each for each in catalog.entries if each.name == entry.still)
    folder, settings = catalog.folder, catalog.settings
    assert folder
    assert entry.to_still
    with blaming(f"{folder / entry.files[0]} and {still.files[0]}"):
        scans, still_scans = (
            open_user_scan(each.kind, [folder / name for name in each.files], settings.phase_axis)
            for each in (entry, still)
        )
        (moving,), spacing = Stack.of(scans).read([number]), scans.spacing
        planes = [moving, *resample(Stack.of(still_scans), entry.to_still, number, moving.shape)]
        if mask := _lesions(folder, entry, scans):
            planes += list(mask.read([number]))
        elif mask := _lesions(folder, still, still_scans):
            planes += [resample(mask, entry.to_still, number, moving.shape, order=1)[0]]
        beside = _neighbours(scans, number) if "neighbours" in companions else {}
        other = other_contrast(catalog, entry, number) if "contrast" in companions else None
        beside |= {} if other is None else {"contrast": other}
        stacked = torch.from_numpy(np.array([*planes, *beside.values()], np.float32))
        if scans.magnitude_only:
            side = max(np.multiply(moving.shape, spacing))
            grid, spacing = square_grid(side, spacing, settings.matrix)
            stacked = resample_magnitudes(stacked, grid, settings.matrix)
            scan = Scan.from_kspace(fft(stacked[0])[None], spacing)
        else:
            scan = scans[number]
    image, there, covered, *lesions = stacked[: len(planes)].numpy()
    pair, peak = PairedSlice(image, there, covered > 0.99, spacing), float(image.max())
    labels = pair_labels(pair)
    if lesions:
        labels["lesions"] = torch.from_numpy(lesions[0] >= 0.5)
    images = dict(zip(beside, stacked[len(planes) :], strict=True))
    return paired_case(
        replace(scan, kspace=scan.kspace / peak, companions=images),
        torch.from_numpy(pair.reference / peak),
        entry.subject,
        entry.slice_name(number),
        labels=labels,
        source=digest(entry.checksum, still.checksum, number, image.shape, settings.phase_axis),
    )


def pair_labels(pair: PairedSlice) -> dict[str, Tensor]:
    return {"head": torch.from_numpy(pair.head), "background": torch.from_numpy(pair.background)}


def _neighbours(scans: UserScan, number: int) -> dict[str, np.ndarray]:
    stack = Stack.of(scans)
    return {name: stack.read([n])[0] for name, n in neighbours_of(number, len(scans)).items()}


def _lesions(folder: Path, entry: Entry, scans: UserScan) -> Stack | None:
    if not entry.lesion_mask:
        return None
    return Stack.of(replace(scans, volume=open_mask(scans.volume, folder / entry.lesion_mask)))
