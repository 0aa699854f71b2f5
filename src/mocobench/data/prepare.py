"""From a catalog to prepared slices."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mocobench.data import phantom
from mocobench.data.catalog import Catalog, Entry
from mocobench.data.formats.kspace_checks import measured_lines
from mocobench.data.formats.opening import blaming, open_mask, open_volume
from mocobench.data.formats.raw import RawVolume
from mocobench.data.formats.volume import Volume
from mocobench.data.resampling import (
    resample_kspace,
    resample_magnitudes,
    resample_measured,
    square_grid,
)
from mocobench.data.settings import SPLITS, DataSettings
from mocobench.data.slices import Slice
from mocobench.data.sources import PHANTOM_CONTRASTS
from mocobench.errors import unknown
from mocobench.physics.coils import combine, estimate_maps
from mocobench.physics.fourier import fft, ifft
from mocobench.seeds import derive_seed, digest

PHANTOM_STEP = 2.0
# A slab of this half thickness holds just the slice on each side, however near that lies.
NEXT_SLICE_MM = 1e-6


class _Anatomy(NamedTuple):
    magnitudes: Tensor
    """(slice, readout, phase)."""
    spacing: tuple[float, float]
    step: float
    lesions: Tensor | None
    """The share of each pixel of the middle slice, if known."""
    other_contrast: Tensor | None


def prepare_slices(
    catalog: Catalog, split: str, indices: Iterable[int], companions: Collection[str] = ()
) -> Iterator[tuple[int, Slice]]:
    """Each index with its slice, scan by scan. An index means one slice, whatever else is asked."""
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    if "neighbours" in companions and not catalog.settings.slab_mm:
        thinnest = catalog.settings.model_copy(update={"slab_mm": NEXT_SLICE_MM})
        catalog = replace(catalog, settings=thinnest)
    with_contrast = "contrast" in companions
    if catalog.folder is None:
        yield from ((n, _phantom_slice(catalog, split, n, with_contrast)) for n in indices)
        return
    order = catalog.order(split)
    by_scan = defaultdict(list)
    for index in indices:
        by_scan[order[index][0].name].append(index)
    for wanted in by_scan.values():
        entry = order[wanted[0]][0]
        paths = [catalog.folder / name for name in entry.files]
        with blaming(paths[0]):
            scan = open_volume(entry.kind, paths, catalog.settings.phase_axis)
            numbers = [order[index][1] for index in wanted]
            others = (
                _other_contrast(catalog, entry, n) if with_contrast else None for n in numbers
            )
            slices: Iterator[Slice]
            if isinstance(scan, RawVolume):
                slices = (
                    _raw_slice(catalog.settings, entry, scan, *each)
                    for each in zip(numbers, others, strict=True)
                )
            else:
                slices = _magnitude_slices(catalog, entry, scan, numbers, others)
            yield from zip(wanted, slices, strict=True)


def prepare_in_turn(
    catalog: Catalog, split: str, index: int, companions: Collection[str] = ()
) -> Slice:
    """Once a split's slices are used up they come round again."""
    available = catalog.available(split)
    turn = index % available if available else index
    ((_, still),) = prepare_slices(catalog, split, [turn], companions)
    return still


def smooth_phase(matrix: int, seed: int) -> Tensor:
    """(readout, phase) unit phasors: a random quadratic, as shims and coils leave behind."""
    random = np.random.default_rng(seed)
    axis = torch.linspace(-1, 1, matrix)
    y, x = axis[:, None], axis[None]
    terms = zip(random.normal(0, 0.6, 5).tolist(), (x, y, x * y, x * x, y * y), strict=True)
    angle = sum(
        (weight * term for weight, term in terms), torch.tensor(random.uniform(0, math.tau))
    )
    return torch.exp(1j * angle)


def combine_as_paper(coil_images: Tensor) -> Tensor:
    """Root-sum-of-squares of the real parts, plus i times that of the imaginary parts."""
    return torch.view_as_complex(torch.view_as_real(coil_images).square().sum(0).sqrt())


def _slab_offsets(settings: DataSettings, step: float) -> range:
    reach = math.ceil(settings.slab_mm / step)
    return range(-reach, reach + 1)


def _slab_numbers(settings: DataSettings, volume: Volume, number: int) -> list[int]:
    """From the bottom up. Past the ends of the volume, its outermost slice repeats."""
    direction = -1 if volume.descending else 1
    numbers = (number + direction * offset for offset in _slab_offsets(settings, volume.step))
    return [min(max(number, 0), volume.slices - 1) for number in numbers]


def _other_contrast(catalog: Catalog, entry: Entry, number: int) -> Tensor | None:
    from mocobench.data.other_contrast import other_contrast  # Spares other runs SimpleITK.

    plane = other_contrast(catalog, entry, number)
    return None if plane is None else torch.from_numpy(plane)


def _on_matrix(plane: Tensor | None, grid: tuple[int, int], matrix: int) -> np.ndarray | None:
    return None if plane is None else resample_magnitudes(plane[None], grid, matrix)[0].numpy()


def _phantom_slice(catalog: Catalog, split: str, index: int, with_contrast: bool) -> Slice:
    settings = catalog.settings
    contrasts = settings.contrasts or PHANTOM_CONTRASTS
    contrast = contrasts[index % len(contrasts)]
    name = f"phantom-{split}-{index:04d}"
    offsets = [offset * PHANTOM_STEP for offset in _slab_offsets(settings, PHANTOM_STEP)]
    seed = derive_seed("head", catalog.seed, name)

    def draw(contrast: str, offsets: list[float]) -> Tensor:
        head = phantom.draw_head(seed, contrast, settings.height, offsets, settings.matrix)
        return head.mT if settings.phase_axis == "vertical" else head

    images, lesions = draw(contrast, offsets)
    other = draw("T2" if contrast == "T1" else "T1", [0])[0, 0] if with_contrast else None
    pixel = phantom.FIELD_OF_VIEW / images.shape[-1]
    source = digest(seed, contrast, settings.height)
    anatomy = _Anatomy(images, (pixel, pixel), PHANTOM_STEP, lesions[len(lesions) // 2], other)
    return _synthesise(catalog, source, name, name, contrast, anatomy)


def _magnitude_slices(
    catalog: Catalog,
    entry: Entry,
    volume: Volume,
    numbers: list[int],
    others: Iterable[Tensor | None],
) -> Iterator[Slice]:
    slabs = [_slab_numbers(catalog.settings, volume, number) for number in numbers]
    needed = sorted({number for slab in slabs for number in slab})
    planes = dict(zip(needed, volume.read_finite(needed), strict=True))
    masks: Iterable[Tensor | None] = [None] * len(numbers)
    if entry.lesion_mask and catalog.folder:
        mask = open_mask(volume, catalog.folder / entry.lesion_mask)
        masks = (torch.from_numpy(plane >= 0.5).float() for plane in mask.read_finite(numbers))
    for number, slab, lesions, other in zip(numbers, slabs, masks, others, strict=True):
        images = torch.from_numpy(np.stack([planes[neighbour] for neighbour in slab]))
        names = (digest(entry.checksum, number), entry.slice_name(number), entry.subject)
        anatomy = _Anatomy(images, volume.spacing, volume.step, lesions, other)
        yield _synthesise(catalog, *names, entry.contrast, anatomy)


def _synthesise(
    catalog: Catalog, source: str, name: str, subject: str, contrast: str, anatomy: _Anatomy
) -> Slice:
    """The middle slice, with an invented phase."""
    (images, spacing, step, lesions, other), matrix = anatomy, catalog.settings.matrix
    side = max(images.shape[1] * spacing[0], images.shape[2] * spacing[1])
    grid, spacing = square_grid(side, spacing, matrix)
    magnitudes = resample_magnitudes(images, grid, matrix)
    shares = _on_matrix(lesions, grid, matrix)
    middle = len(images) // 2
    phase_seed = derive_seed("phase", catalog.seed, name)
    phase = smooth_phase(matrix, phase_seed)
    slab = (magnitudes / magnitudes[middle].max() * phase).numpy()
    return Slice(
        name,
        subject,
        contrast,
        slab[middle],
        spacing,
        measured=np.ones(matrix, bool),
        synthesised=True,
        slab=slab if middle else None,
        slab_step=step if middle else 0.0,
        identity=digest(source, matrix, catalog.settings.phase_axis, phase_seed),
        lesions=None if shares is None else shares >= 0.5,
        other_contrast=_on_matrix(other, grid, matrix),
    )


def _raw_slice(
    settings: DataSettings, entry: Entry, volume: RawVolume, number: int, companion: Tensor | None
) -> Slice:
    sides = (min(length, settings.crop or length) for length in volume.recon_shape)
    side = max(length * size for length, size in zip(sides, volume.spacing, strict=True))
    grid, spacing = square_grid(side, volume.spacing, settings.matrix)
    (stored,) = volume.read_finite([number])
    is_flipped = volume.upside_down and not volume.transposed
    measured = resample_measured(torch.from_numpy(measured_lines(stored)), grid[1], settings.matrix)

    def reconstruct(stored: np.ndarray) -> tuple[Tensor, Tensor]:
        kspace = resample_kspace(torch.from_numpy(stored), grid, settings.matrix)
        if settings.coil_combination == "paper":
            coil_images = ifft(kspace)
            image = combine_as_paper(coil_images)
        else:
            kspace = kspace * measured
            coil_images = ifft(kspace)
            image = ifft(fft(combine(kspace, estimate_maps(kspace, measured), measured)) * measured)
        if is_flipped:
            return image.flip(-2), coil_images.flip(-2)
        return image, coil_images

    image, coil_images = reconstruct(stored)
    peak = image.abs().max()
    slab = None
    if settings.slab_mm:
        # Each slice is excited with a phase of its own, which would cancel when interpolated.
        phase = torch.exp(1j * image.angle())
        planes = [
            image if other == number else reconstruct(*volume.read_finite([other]))[0].abs() * phase
            for other in _slab_numbers(settings, volume, number)
        ]
        slab = (torch.stack(planes) / peak).numpy()
    beside = _on_matrix(companion, grid, settings.matrix)
    # A file's name can change how it is read, and the checksum does not cover that.
    layout = (volume.transposed, volume.upside_down, [round(step, 6) for step in spacing])
    preparation = (grid, settings.matrix, settings.coil_combination)
    return Slice(
        entry.slice_name(number),
        entry.subject,
        entry.contrast,
        (image / peak).numpy(),
        spacing,
        # The paper's combination is not linear, so it spreads signal over every line.
        measured.numpy() | (settings.coil_combination == "paper"),
        synthesised=False,
        coil_images=(coil_images / peak).numpy() if len(coil_images) > 1 else None,
        slab=slab,
        slab_step=volume.step if settings.slab_mm else 0.0,
        identity=digest(entry.checksum, number, layout, preparation),
        other_contrast=beside[::-1].copy() if is_flipped and beside is not None else beside,
    )
