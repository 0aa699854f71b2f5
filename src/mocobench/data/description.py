"""What a run's data is, in words for under every table."""

import re
from collections.abc import Iterable, Sequence

from mocobench.data.naming import IXI_NAME, M4RAW_NAME, UNKNOWN_CONTRAST
from mocobench.data.settings import DataSettings
from mocobench.data.sources import (
    EQUALISED_COPY,
    EQUALISED_COPY_LIMITS,
    PAIR_CREDITS,
    PHANTOM_CREDIT,
    SOURCES,
    Source,
)
from mocobench.data.survey import Found

UNLIKE = "are hardly alike once registered. They may show two people, or be misaligned."
_COMBINATIONS = {
    "adaptive": "coils combined adaptively with their phase kept",
    "paper": "coils combined as in the paper, which loses the true phase",
}


def describe_phantom(settings: DataSettings, contrasts: Sequence[str]) -> str:
    return (
        f"Synthetic phantom heads ({', '.join(contrasts)}), {settings.matrix} × {settings.matrix}, "
        f"one slice each at {_heights(settings)}. Made from the {PHANTOM_CREDIT}."
    )


def known_limits(checksums: Iterable[str]) -> str:
    return EQUALISED_COPY_LIMITS * any(each.startswith(EQUALISED_COPY) for each in checksums)


def describe_scans(settings: DataSettings, scans: list[Found]) -> str:
    source = _public_source(scans)
    title = source.title if source else " and ".join(sorted({scan.format for scan in scans}))
    contrasts = ", ".join(sorted({scan.contrast for scan in scans}))
    contrasts = contrasts.replace(UNKNOWN_CONTRAST, "unnamed contrast")
    choices = set()
    for scan in scans:
        if scan.row.slices:
            choices.add("slices named in a manifest")
        elif settings.slice_choice == "paper":
            choices.add("one slice per scan (the first for testing, else the second)")
        else:
            most = f"up to {settings.slices_per_scan} " if settings.slices_per_scan else ""
            choices.add(f"{most}slices at {_heights(settings)} of each scan")
    facts = [f"{settings.matrix} × {settings.matrix}", *sorted(choices)]
    if settings.min_width:
        facts.append(f"without scans under {settings.min_width} pixels wide")
    if scans[0].kind in ("HDF5", "twix"):
        if any(scan.still for scan in scans):
            facts.append("moving scans at their own size")
        if settings.crop:
            facts.append(f"cropped to the central {settings.crop} pixels")
        facts.append(f"measured k-space, {_COMBINATIONS[settings.coil_combination]}")
    else:
        facts.append("k-space synthesised from magnitude images")
    if settings.phase_axis:
        facts.append(f"{settings.phase_axis} phase encoding")
    credits = [source.credit] if source else []
    for start, credit in PAIR_CREDITS.items():
        credits += [credit] * any(re.match(start, scan.file_name) for scan in scans)
    sentences = [f"Real {title} scans ({contrasts}), {', '.join(facts)}."]
    sentences += [f"Credit: {credit}." for credit in credits]
    return " ".join([*sentences, known_limits(scan.checksum for scan in scans)]).strip()


def _heights(settings: DataSettings) -> str:
    return "{:.0%} to {:.0%} of the height".format(*settings.height)


def _public_source(scans: list[Found]) -> Source | None:
    """The data set that the scans are from, so that a user's own copy keeps its credit."""
    names = [scan.file_name for scan in scans]
    if all(scan.checksum in SOURCES["open-ms"].files.values() for scan in scans):
        return SOURCES["open-ms"]
    if all(map(M4RAW_NAME.fullmatch, names)):
        return SOURCES["m4raw"]
    return SOURCES["ixi"] if all(map(IXI_NAME.match, names)) else None
