"""Refusing arrays that would give a wrong image if they were taken for centred 2D k-space."""

from collections.abc import Iterable, Iterator

import numpy as np

from mocobench.errors import UserError

PLANE = (-2, -1)
AXES = ("readout", "phase")
# Coil maps come from the middle of k-space. They need the echo there, and this many whole lines.
FURTHEST_ECHO, CALIBRATION_LINES = 16, 7
# Even one coil can spare a few lines.
SPARE_LINES = 0.1
# The central samples show where the head lies, at little cost.
COARSE_SIZE = 64


def measured_lines(kspace: np.ndarray) -> np.ndarray:
    """(phase,): the lines of (coil, readout, phase) k-space that are not all zero."""
    return np.asarray(kspace.any(axis=(0, 1)))


def coarse_power(kspace: np.ndarray, size: int) -> np.ndarray:
    """The squared image of the central `size` samples a side, summed over the coils."""
    top, left = (max(0, length // 2 - size // 2) for length in kspace.shape[1:])
    images = np.fft.ifft2(kspace[:, top : top + size, left : left + size].astype(complex))
    return np.fft.fftshift(np.square(np.abs(images)).sum(0))


def checked(slices: Iterable[np.ndarray], oversampling: float) -> Iterator[np.ndarray]:
    """Pass on each (coil, readout, phase) slice, and judge them together after the last.

    A slice of air says nothing alone. `oversampling` is that of the readout.
    """
    energies, samplings = [], []
    spectrum = image = np.zeros(())
    for kspace in slices:
        yield kspace
        if kspace.any():
            power = np.square(np.abs(kspace), dtype=float)
            energies.append(power.sum(PLANE))
            samplings.append(measured_lines(kspace))
            spectrum, image = spectrum + power.sum(0), image + coarse_power(kspace, COARSE_SIZE)
    if not energies:
        return
    _check_domain(spectrum, image)
    _check_partitions(np.array(energies))
    _check_echo(spectrum, oversampling)
    if _has_gaps(spectrum.sum(1) > 0):
        raise UserError(
            "Samples are missing along its readout axis, so that is a phase-encode axis. Set the "
            "phase axis to the other of horizontal and vertical."
        )
    for measured in np.unique(samplings, axis=0):
        _check_sampling(measured, coils=len(energies[0]))
    _check_position(image)


def _check_domain(spectrum: np.ndarray, image: np.ndarray) -> None:
    """The energy of a head is spread out in its image, and gathered in its k-space."""
    if _spread(image) / image.size < 0.1 * _spread(spectrum) / spectrum.size:
        raise UserError("Its 'kspace' holds images. Store their centred Fourier transform.")


def _check_partitions(energies: np.ndarray) -> None:
    """`energies` is (slice, coil). The central partitions of 3D k-space hold nearly all of it."""
    by_slice, by_coil = energies.sum(1), energies.sum(0)
    # Compressed coils are unequal too, but the strongest come first.
    is_central = np.abs(by_coil.argsort()[-3:] - len(by_coil) // 2).max() <= 1
    in_slices = _spread(by_slice) < min(len(by_slice) / 3, 4)
    if in_slices or (is_central and _spread(by_coil) < min(len(by_coil) / 4, 4)):
        raise UserError(
            f"Its k-space is 3D: what should be its {'slices' if in_slices else 'coils'} are "
            "partitions, of which a few hold nearly all the signal. Take the inverse Fourier "
            "transform along that axis, and store (slice, coil, readout, phase)."
        )


def _check_echo(spectrum: np.ndarray, oversampling: float) -> None:
    for name, profile, scale in zip(AXES, _profiles(spectrum), (oversampling, 1), strict=True):
        middle, peak = len(profile) // 2, int(profile.argmax())
        reach = min(FURTHEST_ECHO * scale, len(profile) / 4)
        if profile[peak] < 2 * profile[np.abs(np.arange(len(profile)) - middle) <= reach].max():
            continue
        if abs(peak - middle) > 0.4 * len(profile):
            raise UserError(
                f"The centre of its k-space is in the corner, not the middle, along {name}. "
                "Centre it, as numpy.fft.fftshift does."
            )
        raise UserError(
            f"The centre of its k-space is at sample {peak} of {len(profile)} along {name}, not in "
            "the middle. Pad the short side with zeros."
        )


def _check_sampling(measured: np.ndarray, coils: int) -> None:
    lines = np.flatnonzero(measured)
    acceleration = (lines[-1] - lines[0] + 1) / len(lines)
    if acceleration > coils + SPARE_LINES:
        raise UserError(
            f"It is undersampled {acceleration:.2g}-fold, which its {coils} coil(s) cannot unfold. "
            "Give the data of all coils, or a fully sampled scan."
        )
    first = len(measured) // 2 - CALIBRATION_LINES // 2
    if coils > 1 and not measured[first : first + CALIBRATION_LINES].all():
        raise UserError(
            "It has no calibration lines: lines are missing at the centre of k-space too, so its "
            f"coils cannot be unfolded. Add the reference scan's lines, at least the central "
            f"{CALIBRATION_LINES}."
        )


def _check_position(image: np.ndarray) -> None:
    """A head may fill its field of view, but it is not much brighter at the edges than within."""
    ratios = []
    for profile in _profiles(image):
        distances = np.abs(np.linspace(-1, 1, len(profile)))
        edges = max(profile[distances > 7 / 8].mean(), np.finfo(np.float32).tiny * profile.max())
        ratios.append(profile[distances < 1 / 8].mean() / edges)
    if min(ratios) < 0.2 or np.prod(ratios) < 0.5:
        raise UserError(
            "Its image is split between the edges or the four corners, as after an unshifted FFT. "
            "Make its k-space as fftshift(fft2(ifftshift(image))), over the last two axes."
        )


def _has_gaps(measured: np.ndarray) -> bool:
    return bool(np.mean(~np.trim_zeros(measured)) > SPARE_LINES)


def _profiles(power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return power.sum(1), power.sum(0)


def _spread(energies: np.ndarray) -> float:
    """How many equal entries would share the energy as evenly."""
    return float(1 / np.square(energies / (energies.sum() or 1)).sum().clip(1e-30))
