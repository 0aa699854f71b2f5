"""Reading a whole scan, and choosing the slices of it that are fit to be ground truth."""

from collections.abc import Sequence

import numpy as np

from mocobench.data.air import slices_with_anatomy
from mocobench.data.anatomy import check_values
from mocobench.data.formats.kspace_checks import coarse_power, measured_lines
from mocobench.data.formats.raw import RawVolume
from mocobench.data.formats.volume import NotAScan, Volume
from mocobench.data.settings import DataSettings
from mocobench.errors import UserError

PREVIEW_SIZE = 128


class WrongRow(UserError):
    """A fault of the manifest, and not of the scan."""


def choose_slices(
    volume: Volume, settings: DataSettings, listed: Sequence[int], is_truth: bool = True
) -> tuple[list[int], bool]:
    """The slices to use, and whether any was passed over as air. `listed` are a manifest's.

    Only a scan that is no ground truth may be undersampled.
    """
    if isinstance(volume, RawVolume) and volume.stacks > 1:
        raise NotAScan("It holds several contrasts or repetitions. Export one to a file.")
    if max(listed, default=0) >= volume.slices:
        raise WrongRow(
            f"The manifest asks for slice {max(listed)}, but its slices are 0 to "
            f"{volume.slices - 1}. Mend that row."
        )
    candidates = list(listed) or _candidates(volume, settings)
    anatomical = _find_anatomy(volume, candidates if is_truth else [])
    usable = [index for index in candidates if index in anatomical]
    if air := sorted(set(listed) - anatomical):
        raise WrongRow(f"The manifest asks for slice {air[0]}, which is air. Mend that row.")
    if not usable:
        raise NotAScan("Its slices within `height` are blank, or hold only air and noise.")
    if listed:
        return usable, False
    if settings.slice_choice == "paper":
        chosen = [usable[0], usable[min(1, len(usable) - 1)]]
        return chosen, chosen[1] > 1
    count = min(settings.slices_per_scan or len(usable), len(usable))
    chosen = [usable[int((step + 0.5) * len(usable) / count)] for step in range(count)]
    return sorted(chosen), usable != candidates


def _candidates(volume: Volume, settings: DataSettings) -> list[int]:
    if settings.slice_choice == "paper":
        return list(range(volume.slices))
    last = volume.slices - 1
    low, high = (round(fraction * last) for fraction in settings.height)
    return [last - height if volume.descending else height for height in range(low, high + 1)]


def _find_anatomy(volume: Volume, fully_sampled: list[int]) -> set[int]:
    """The slices that are not air. Finding them reads, and so checks, the whole file."""
    images, is_raw = [], isinstance(volume, RawVolume)
    for index, values in enumerate(volume.read_all()):
        if is_raw and index in fully_sampled:
            _check_fully_sampled(values)
        images.append(np.sqrt(coarse_power(values, PREVIEW_SIZE)) if is_raw else values)
    if (anatomical := slices_with_anatomy(images)) and not is_raw:
        check_values(images)
    return anatomical


def _check_fully_sampled(kspace: np.ndarray) -> None:
    if np.diff(np.flatnonzero(measured_lines(kspace))).max(initial=1) > 1:
        raise UserError(
            "It is undersampled, like fastMRI's test files, so it cannot be ground truth. "
            "Use fully sampled files, such as multicoil_train or multicoil_val."
        )
