"""From checked scans to a catalog: subjects, pseudonyms, splits and a description."""

from collections import defaultdict
from pathlib import Path

from mocobench.data.catalog import Catalog, Entry
from mocobench.data.downloads import download
from mocobench.data.draft import offer_draft
from mocobench.data.inventory import find_manifest, user_folder
from mocobench.data.naming import IXI_NAME, M4RAW_NAME, UNKNOWN_CONTRAST
from mocobench.data.people import Unsettled, settle_people
from mocobench.data.settings import DataSettings, Split
from mocobench.data.sources import PHANTOM_CONTRASTS, PHANTOM_CREDIT, SOURCES, Source
from mocobench.data.splits import split_subjects
from mocobench.data.survey import Found, Survey
from mocobench.errors import UserError, unknown
from mocobench.seeds import digest

_COMBINATIONS = {
    "adaptive": "coils combined adaptively with their phase kept",
    "paper": "coils combined as in the paper, which loses the true phase",
}


def build_catalog(settings: DataSettings, seed: int, spare: Path = Path()) -> Catalog:
    """Fetch the scans if need be, check every file, and split the subjects.

    A draft manifest goes to `spare` if the scans' folder is read-only.
    """
    if settings.synthetic:
        return catalogue_phantom(settings, seed)
    return catalogue_scans(settings, seed, spare)


def catalogue_phantom(settings: DataSettings, seed: int) -> Catalog:
    if settings.manifest:
        raise UserError(f"The manifest {settings.manifest} needs its scans: add data=FOLDER.")
    contrasts = settings.contrasts or PHANTOM_CONTRASTS
    for contrast in contrasts:
        if contrast not in PHANTOM_CONTRASTS:
            raise unknown("phantom contrast", contrast, PHANTOM_CONTRASTS)
    description = (
        f"Synthetic phantom heads ({', '.join(contrasts)}), {settings.matrix} × {settings.matrix}, "
        f"one slice each at {_heights(settings)}. Made from the {PHANTOM_CREDIT}."
    )
    return Catalog(settings, seed, description, [], None, [])


def catalogue_scans(settings: DataSettings, seed: int, spare: Path) -> Catalog:
    folder = user_folder(settings) or download(settings.source)
    survey = Survey(folder, settings)
    manifest = find_manifest(settings, folder)
    survey.run(manifest)
    people, notes = _scans_by_subject(survey, manifest, spare), survey.notes
    fixed = {subject: _fixed_split(subject, scans) for subject, scans in people.items()}
    try:
        splits = split_subjects(fixed, settings.split, seed)
    except UserError as error:
        raise UserError("\n".join([f"{folder}: {error}", *notes])) from None

    entries = []
    for subject, scans in people.items():
        # A hash of a name or a patient number could be undone by guessing; one of a scan cannot.
        pseudonym = "s" + digest("subject", min(scan.checksum for scan in scans))[:8]
        split = splits[subject]
        for scan in scans:
            slices = scan.slices
            if settings.slice_choice == "paper" and not scan.row.slices:
                slices = [slices[0 if split == "test" else 1]]
            name = f"{pseudonym}-{scan.checksum[:8]}"
            entries.append(
                Entry(
                    name, pseudonym, scan.contrast, split, scan.kind, scan.files, slices,
                    scan.checksum, scan.lesion_mask, scan.mask_checksum,
                )
            )  # fmt: skip
    return Catalog(settings, seed, _describe(settings, survey.scans), notes, folder, entries)


def _scans_by_subject(survey: Survey, manifest: Path | None, spare: Path) -> dict[str, list[Found]]:
    try:
        subjects = settle_people(survey.scans)
    except Unsettled as reason:
        # The draft lists unwanted scans too, so that it also serves runs with other settings.
        advice = offer_draft(survey.scans + survey.unwanted, survey.folder, spare, manifest)
        problem = (
            f"Cannot tell who is who in {survey.folder}: {reason}. A wrong guess would put one "
            "person in both training and test."
        )
        raise UserError("\n".join([*survey.notes, problem, advice])) from None
    people = defaultdict(list)
    for scan in survey.scans:
        people[subjects[scan.label]].append(scan)
    return people


def _fixed_split(subject: str, scans: list[Found]) -> Split | None:
    lines = {scan.row.split: scan.row.line for scan in scans if scan.row.split}
    if len(lines) > 1:
        places = " and ".join(f"{split} (line {line})" for split, line in lines.items())
        raise UserError(
            f"The manifest puts subject '{subject}' in {places}. Choose one split, or tell the "
            "people apart in a subject column."
        )
    return next(iter(lines), None)


def _describe(settings: DataSettings, scans: list[Found]) -> str:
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
        if settings.crop:
            facts.append(f"cropped to the central {settings.crop} pixels")
        facts.append(f"measured k-space, {_COMBINATIONS[settings.coil_combination]}")
    else:
        facts.append("k-space synthesised from magnitude images")
    if settings.phase_axis:
        facts.append(f"{settings.phase_axis} phase encoding")
    credit = f" Credit: {source.credit}." if source else ""
    return f"Real {title} scans ({contrasts}), {', '.join(facts)}.{credit}"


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
