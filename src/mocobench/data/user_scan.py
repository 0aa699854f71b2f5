"""A user's own scan, at its own size and intensity scale."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import overload

import numpy as np
import torch
from torch import Tensor

from mocobench.core.scan import Scan
from mocobench.data.formats.kspace_checks import measured_lines
from mocobench.data.formats.opening import blaming, open_volume
from mocobench.data.formats.raw import RawVolume
from mocobench.data.formats.volume import NotAScan, Volume
from mocobench.data.inventory import KINDS_IN_WORDS, Kind, kind_of, list_folder, some
from mocobench.data.line_order import (
    LineOrder,
    OrderSource,
    interleaved,
    recorded,
    shots_in_header,
)
from mocobench.data.settings import PhaseAxis
from mocobench.data.shading import unshading
from mocobench.errors import UserError
from mocobench.physics.fourier import fft, ifft

# Interpolation leaves a magnitude image a little of its energy below zero, but not this share.
MOST_NEGATIVE = 0.05


@dataclass(frozen=True)
class UserScan(Sequence[Scan]):
    """Each slice is read when it is asked for, from any thread."""

    paths: list[Path]
    volume: Volume
    order_source: OrderSource | None
    """Where the order of the lines comes from. None for magnitude images, which have no lines."""
    orders: list[LineOrder | None]
    """Of each slice, unless it must be sought in the data."""

    @property
    def magnitude_only(self) -> bool:
        return not isinstance(self.volume, RawVolume)

    @property
    def spacing(self) -> tuple[float, float]:
        return self.volume.spacing

    @property
    def order_in_words(self) -> str:
        known = [order.shots for order in self.orders if order]
        count = max((int(shots.max()) + 1 for shots in known), default=0)
        is_single = all((shots >= 0).sum() == shots.max() + 1 for shots in known)
        order = "line by line" if is_single else f"{count} shot{'s' * (count > 1)}"
        return {
            "file": f"{order}, as the file records",
            "given": f"{order}, as given",
            "header": f"{order}, from the length of the echo train in the header",
            "data": "not in the file, so sought in the data",
            None: "none, in a magnitude image",
        }[self.order_source]

    def __len__(self) -> int:
        return self.volume.slices

    @overload
    def __getitem__(self, index: int) -> Scan: ...
    @overload
    def __getitem__(self, index: slice) -> list[Scan]: ...
    def __getitem__(self, index: int | slice) -> Scan | list[Scan]:
        if isinstance(chosen := range(len(self))[index], range):
            return [self[number] for number in chosen]
        scan = Scan.from_kspace(self.kspace(chosen), self.spacing)
        if (order := self.orders[chosen]) is None:
            return scan
        shots, echoes = (torch.where(scan.measured, torch.from_numpy(part), -1) for part in order)
        return replace(scan, shots=shots, echoes=echoes, order_known=self.order_source != "header")

    def __repr__(self) -> str:
        return f"<Scans of {self.paths[0]}: {len(self)}>"

    def kspace(self, index: int) -> Tensor:
        """Complex64 (coil, readout, phase), without readout oversampling."""
        with blaming(self.paths[0]):
            values = torch.from_numpy(*self.volume.read([index]))
        if not isinstance(self.volume, RawVolume):
            return fft(values)[None]
        return fft(ifft(values, (-2,))[:, self.volume.shown(0)], (-2,))

    def as_shown(self, index: int, magnitudes: np.ndarray) -> np.ndarray:
        """A slice's magnitudes (readout, phase), as a plain reconstruction would show them."""
        volume = self.volume
        if not isinstance(volume, RawVolume):
            # A magnitude says nothing about a voxel below zero, so that stays as it was.
            (stored,) = volume.read([index])
            return np.where(stored < 0, stored, magnitudes)
        if volume.whitening is not None and magnitudes.any():
            gains = unshading(self.kspace(index), torch.from_numpy(volume.whitening))
            magnitudes = magnitudes * gains.numpy()
        return magnitudes[:, volume.shown(1)]


def read_user_scan(
    path: Path, phase_axis: PhaseAxis | None = None, shots: int | None = None
) -> UserScan:
    """Check a raw file, a NIfTI file, or a DICOM series given by its folder or any one file."""
    kind, paths = _find_files(path)
    with blaming(path):
        scans = open_user_scan(kind, paths, phase_axis, shots)
        if scans.magnitude_only:
            _check_magnitudes(scans.volume)
        return scans


def open_user_scan(
    kind: Kind, paths: list[Path], phase_axis: PhaseAxis | None, shots: int | None = None
) -> UserScan:
    """Of an image, this reads only the header."""
    volume = open_volume(kind, paths, phase_axis)
    if isinstance(volume, RawVolume):
        return UserScan(paths, volume, *_find_orders(volume, shots))
    if shots:
        raise UserError("It holds only magnitudes, which have no shots. Leave those out.")
    return UserScan(paths, volume, None, [None] * volume.slices)


def _find_orders(
    volume: RawVolume, shots: int | None
) -> tuple[OrderSource, list[LineOrder | None]]:
    """This reads, and so checks, the whole file."""
    samplings = list(map(measured_lines, volume.read_all()))
    _refuse_blank(any(map(np.any, samplings)))
    if volume.times is not None:
        source: OrderSource = "given" if shots else "file"
        return source, [recorded(times, volume.echo_train, shots) for times in volume.times]
    count = shots or shots_in_header(int(max(map(np.sum, samplings))), volume.echo_train)
    if count is None:
        return "data", [None] * volume.slices
    orders = [interleaved(measured, count) if measured.any() else None for measured in samplings]
    return "given" if shots else "header", orders


def _check_magnitudes(volume: Volume) -> None:
    energy = negative = 0.0
    for values in volume.read_all():
        energy += np.square(values, dtype=float).sum()
        negative += np.square(values[values < 0], dtype=float).sum()
    _refuse_blank(energy > 0)
    if negative > MOST_NEGATIVE * energy:
        raise UserError(
            "Much of it is negative, so it is no magnitude image. Give the scan as it was before "
            "any shift of its intensities."
        )


def _refuse_blank(has_signal: bool) -> None:
    if not has_signal:
        raise UserError("It holds nothing but zeros. Export it again.")


def _find_files(path: Path) -> tuple[Kind, list[Path]]:
    if path.is_dir():
        kinds = list_folder(path).scans
        series = _series([path / name for name, kind in kinds.items() if kind == "DICOM"])
        if len(series) != 1:
            scans = [str(files[0].relative_to(path)) for files in series] or kinds
            raise UserError(f"{path} is not one DICOM series. Name one file: {some(scans)}.")
        return "DICOM", series[0]
    if not path.exists():
        raise UserError(f"{path} does not exist. Check its path.")
    with blaming(path):
        kind = kind_of(path)
        if kind is None:
            raise UserError(f"It is not a scan in {KINDS_IN_WORDS} format. Convert it.")
        if kind != "DICOM" or _stands_alone(path):
            return kind, [path]
    beside = (file for file in sorted(path.parent.glob("[!.]*")) if kind_of(file) == "DICOM")
    for files in _series(list(beside)):
        if path in files:
            return kind, files
    raise NotAScan(f"{path}: It is not an MR image.")


def _stands_alone(path: Path) -> bool:
    from mocobench.data.formats.dicom_frames import holds_volume

    return holds_volume(path)


def _series(files: list[Path]) -> list[list[Path]]:
    from mocobench.data.formats.dicom_frames import series_of

    series: dict[str, list[Path]] = {}
    for file in files:
        with blaming(file), suppress(NotAScan):
            series.setdefault(series_of(file), []).append(file)
    return list(series.values())
