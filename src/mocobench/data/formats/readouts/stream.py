"""Sorting readouts into the centred k-space of each slice."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mocobench.data.formats.geometry import ras_affine
from mocobench.data.formats.raw import RawVolume
from mocobench.data.formats.readouts.coils import central_gaps, fill_centre, whitening_for
from mocobench.data.formats.readouts.placement import order_slices, place, slice_step
from mocobench.data.formats.readouts.table import Protocol, images_in
from mocobench.data.formats.volume import check_size

# A kernel is learnt from no fewer lines of a separate reference scan.
FEWEST_REFERENCE_LINES = 12


class _Image(NamedTuple):
    rows: np.recarray
    """Its readouts, with the calibration lines that were acquired among them."""
    reference: np.recarray | None
    """The readouts of a separate reference scan."""


class ReadoutVolume(RawVolume):
    """Slices are in their order in space, and each contrast or repetition follows the last."""

    def __init__(self, table: np.recarray, protocol: Protocol, noise: Iterable[np.ndarray]) -> None:
        """`table` has the fields of `READOUT`, and each readout of `noise` is (coil, sample)."""
        images = images_in(table)
        stacks, numbers = (sorted(set(counters)) for counters in zip(*images, strict=True))
        firsts = [images[stacks[0], number][0] for number in numbers]
        positions, axes = (np.array([row[key] for row in firsts]) for key in ("position", "axes"))
        order = order_slices(positions, axes[0])
        self._images = [
            _with_calibration(images[stack, numbers[index]], table)
            for stack in stacks
            for index in order
        ]
        self.stacks, self.slices = len(stacks), len(self._images)
        coils = int(firsts[0].coils)
        check_size(self.slices, protocol.matrix, coils, oversampling=2)

        middle = self._images[len(numbers) // 2].rows
        samples = self._samples(middle)
        self._lay_out(middle, samples, protocol)
        check_size(self.slices, self.shape, coils, oversampling=2)
        check_size(self.slices, self.recon_shape)
        self._locate(positions[order], axes[order], protocol.thickness)
        if quiet := [readout for readout in noise if len(readout) == coils]:
            self.whitening = whitening_for(np.hstack(quiet), np.hstack(list(samples)))
        # Without time stamps, lines that are stored first to last may just have been sorted.
        if np.ptp(middle.time) or (np.diff(middle.line[middle.average == 0]) < 0).any():
            self.times = list(map(self._times, self._images))

    @abstractmethod
    def load(self, numbers: np.ndarray) -> Iterable[np.ndarray]:
        """The (coil, sample) values of the readouts at these rising places in the file."""

    def read(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for index in indices:
            rows, reference = self._images[index]
            lines, samples = self._averaged(rows)
            lines = lines + self._offsets[1]
            kspace = np.zeros((self.shape[1], samples.shape[1], self.shape[0]), np.complex64)
            kspace[lines, :, self._offsets[0] : self._offsets[0] + samples.shape[2]] = samples
            if reference is not None:
                fill_centre(kspace, lines, self._averaged(reference)[1])
            yield np.ascontiguousarray(kspace.transpose(1, 2, 0))

    def _samples(self, rows: np.recarray) -> np.ndarray:
        """(readout, coil, sample), all in one direction."""
        early, late = rows.discarded[0]
        kept = slice(early, rows.samples[0] - late)
        samples = np.stack([values[:, kept] for values in self.load(rows.number)])
        samples[rows.is_reversed] = samples[rows.is_reversed, :, ::-1]
        return samples

    def _averaged(self, rows: np.recarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct lines, and the whitened mean (line, coil, sample) of their readouts."""
        lines, places, counts = np.unique(rows.line, return_inverse=True, return_counts=True)
        samples = self._samples(rows)
        means = np.zeros((len(lines), *samples.shape[1:]), np.complex64)
        for line, values in zip(places, samples, strict=True):
            means[line] += values / int(counts[line])
        return lines, means if self.whitening is None else self.whitening @ means

    def _lay_out(self, rows: np.recarray, samples: np.ndarray, protocol: Protocol) -> None:
        power = np.square(np.abs(samples)).sum(1)
        columns = np.arange(power.shape[1])
        lines = np.concatenate([image.rows.line for image in self._images])
        centre, matrix = protocol.centre, protocol.matrix
        left, height = place(
            columns, power.sum(0), centre[0] - rows.discarded[0, 0], matrix[0], (0, columns[-1])
        )
        top, width = place(
            rows.line, power.sum(1), centre[1], matrix[1], (lines.min(), lines.max())
        )
        self._offsets, self.shape = (left, top), (int(height), int(width))
        spacing = np.divide(protocol.encoded_field, self.shape)
        shown = np.minimum(np.rint(protocol.shown_field / spacing), self.shape)
        self.spacing = (float(spacing[0]), float(spacing[1]))
        self.recon_shape = (int(shown[0]), int(shown[1]))

    def _locate(self, positions: np.ndarray, axes: np.ndarray, thickness: float) -> None:
        self.step = thickness
        if (step := slice_step(positions, axes, thickness)) is None:
            return
        pixel = axes[0].T * self.spacing
        corner = positions[0] - pixel @ (np.array(self.shape) // 2)
        self.affine = ras_affine(pixel, step, corner)
        self.step = float(np.linalg.norm(step))
        self.descending = bool(step[np.abs(step).argmax()] < 0)
        # Rows of an upright image lead to the back or to the feet.
        self.upside_down = bool(axes[0, 0] @ (0, -1, 1) > 0.5)

    def _times(self, image: _Image) -> np.ndarray:
        """(phase,): when each line first came. Its place in the file settles a tie."""
        rows = image.rows
        times = np.full(self.shape[1], np.nan)
        tie_breaks = np.arange(len(rows)) / len(rows) / 1000
        np.fmin.at(times, rows.line + self._offsets[1], rows.time + tie_breaks)
        if image.reference is not None:
            lines = np.flatnonzero(np.isfinite(times))
            for line in central_gaps(lines, len(times)):
                times[line] = times[lines[np.abs(lines - line).argmin()]]
        return times


def _with_calibration(rows: np.recarray, table: np.recarray) -> _Image:
    """Calibration lines that fill the image's gaps belong to it. Others are a scan of their own."""
    first = rows[0]
    is_reference = table.is_calibration & (table.slice == first.slice)
    is_reference &= table.coils == first.coils
    is_own = is_reference & (table.stack == first.stack)
    extra = table[is_own & ~table.is_image].view(np.recarray)
    fits = (extra.samples == first.samples).all() and not np.isin(extra.line, rows.line).any()
    if is_own.any() and fits:
        return _Image(
            np.sort(np.concatenate([rows, extra]), order="number").view(np.recarray), None
        )
    if not is_own.any() and is_reference.any():
        is_own = is_reference & (table.stack == table.stack[is_reference].min())
    reference = table[is_own].view(np.recarray)
    lines = np.unique(reference.line)
    is_block = len(lines) >= FEWEST_REFERENCE_LINES and np.ptp(lines) < len(lines)
    return _Image(rows, reference if is_block else None)
