"""Another contrast of the same head, on the pixels of a slice."""

from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path

import numpy as np

from mocobench.data.alignment import align
from mocobench.data.catalog import Catalog, Entry
from mocobench.data.inventory import Kind
from mocobench.data.naming import UNKNOWN_CONTRAST
from mocobench.data.pairs import resample
from mocobench.data.settings import PhaseAxis
from mocobench.data.stack import Stack
from mocobench.data.user_scan import open_user_scan
from mocobench.errors import UserError

type Source = tuple[Kind, tuple[Path, ...], PhaseAxis | None]


def other_contrast(catalog: Catalog, entry: Entry, number: int) -> np.ndarray | None:
    """Still magnitudes with a peak of 1, or None if no such scan of the person reaches here."""
    assert catalog.folder
    scans = [each for each in catalog.entries if each.subject == entry.subject and not each.still]
    taken = {entry.contrast, *(each.contrast for each in scans if each.name == entry.still)}
    # A scan of unknown contrast could be a repeat, and so as good as the reference.
    if UNKNOWN_CONTRAST in taken:
        return None
    known = [each for each in scans if each.contrast not in {*taken, UNKNOWN_CONTRAST}]
    # Files of one visit have the most alike names.
    known.sort(key=lambda other: -SequenceMatcher(None, other.files[0], entry.files[0]).ratio())
    folder, phase_axis = catalog.folder, catalog.settings.phase_axis
    own, *sources = (
        (each.kind, tuple(folder / name for name in each.files), phase_axis)
        for each in (entry, *known)
    )
    for source in sources:
        if to_other := _registered(own, source):
            plane, _ = resample(_open(source), to_other, number, _open(own).shape[1:], order=3)
            if plane.any():
                return plane / plane.max()
    return None


@lru_cache(4)
def _open(source: Source) -> Stack:
    kind, paths, phase_axis = source
    return Stack.of(open_user_scan(kind, list(paths), phase_axis)).loaded()


@lru_cache(4096)
def _registered(own: Source, other: Source) -> list[list[float]] | None:
    stacks = _open(own), _open(other)
    try:
        return align(*stacks, same_contrast=False).to_still
    except UserError:
        return None
