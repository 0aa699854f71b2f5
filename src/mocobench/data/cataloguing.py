"""From checked scans to a catalog: subjects, pseudonyms and splits."""

from collections import defaultdict
from pathlib import Path

from mocobench.data.catalog import Catalog, Entry
from mocobench.data.description import UNLIKE, describe_phantom, describe_scans
from mocobench.data.downloads import download
from mocobench.data.draft import offer_draft
from mocobench.data.inventory import find_manifest, some, user_folder
from mocobench.data.people import Unsettled, lasting_marks, settle_people
from mocobench.data.settings import DataSettings, Split
from mocobench.data.sources import PHANTOM_CONTRASTS
from mocobench.data.splits import Division, split_in_folds, split_subjects
from mocobench.data.survey import Found, Survey
from mocobench.errors import UserError, unknown
from mocobench.seeds import digest

NO_PAIRS = (
    "No scan has a still one to be scored against. Keep the names of MR-ART or ds004332, or name "
    "each moving scan's still one in the column 'reference' of a manifest.csv."
)
People = dict[str, list[Found]]


def build_catalog(
    settings: DataSettings, seed: int, spare: Path = Path(), division: Division | None = None
) -> Catalog:
    """Fetch the scans if need be, check every file, and split the subjects.

    A draft manifest goes to `spare` if the scans' folder is read-only.
    """
    if settings.synthetic:
        return catalogue_phantom(settings, seed)
    return catalogue_scans(settings, seed, spare, division or Division())


def catalogue_phantom(settings: DataSettings, seed: int) -> Catalog:
    if settings.manifest:
        raise UserError(f"The manifest {settings.manifest} needs its scans: add data=FOLDER.")
    contrasts = settings.contrasts or PHANTOM_CONTRASTS
    for contrast in contrasts:
        if contrast not in PHANTOM_CONTRASTS:
            raise unknown("phantom contrast", contrast, PHANTOM_CONTRASTS)
    return Catalog(settings, seed, describe_phantom(settings, contrasts), [], None, [])


def catalogue_scans(settings: DataSettings, seed: int, spare: Path, division: Division) -> Catalog:
    folder = user_folder(settings) or download(settings.source)
    survey = Survey(folder, settings, division.pairs)
    manifest = find_manifest(settings, folder)
    survey.run(manifest)
    if division.pairs:
        from mocobench.data import pair_survey  # Other catalogs need no torch.

        pair_survey.join_pairs(survey)
    people = _scans_by_subject(survey, manifest, spare)
    try:
        folds = _divide(people, settings, seed, division)
    except UserError as error:
        raise UserError("\n".join([f"{folder}: {error}", *survey.notes])) from None
    alignments = pair_survey.register_pairs(survey) if division.pairs else {}
    maps = {label: alignment.to_still for label, alignment in alignments.items()}

    # A hash of a name or a patient number could be undone by guessing; one of a scan cannot.
    pseudonyms = {
        subject: "s" + digest("subject", min(s.checksum for s in scans if not s.still))[:8]
        for subject, scans in people.items()
    }
    entries, marks = [], {}
    for subject, scans in people.items():
        pseudonym, splits = pseudonyms[subject], [fold[subject] for fold in folds]
        split: Split = "test" if "test" in splits else splits[0]
        marks[pseudonym] = sorted({digest(mark) for scan in scans for mark in lasting_marks(scan)})
        for scan in scans:
            slices = scan.slices
            if settings.slice_choice == "paper" and not scan.row.slices:
                slices = slices[:1] if split == "test" else slices[-1:]
            still = f"{pseudonym}-{scan.still.checksum[:8]}" if scan.still else ""
            entries.append(
                Entry(
                    f"{pseudonym}-{scan.checksum[:8]}", pseudonym, scan.contrast, split, scan.kind,
                    scan.files, slices, scan.checksum, scan.lesion_mask, scan.mask_checksum, still,
                    maps.get(scan.label), scan.rating,
                )
            )  # fmt: skip
    description, notes = describe_scans(settings, survey.scans), survey.notes
    if doubts := [label for label, alignment in alignments.items() if alignment.is_doubtful]:
        description += f" In {len(doubts)} of {len(maps)} pairs, the scans {UNLIKE}"
        notes.append(f"{some(doubts)} and the still scans {UNLIKE}")
    named = [{pseudonyms[subject]: split for subject, split in fold.items()} for fold in folds]
    named = named if len(folds) > 1 else []
    return Catalog(settings, seed, description, notes, folder, entries, division, named, marks)


def refuse_shared_people(training: Catalog, tested: Catalog) -> None:
    marks = tested.marks_of("test")
    shared = [
        entry.files[0]
        for entry in training.entries
        if entry.split != "test" and marks.intersection(training.marks[entry.subject])
    ]
    if shared:
        raise UserError(
            f"In train_data, {some(shared)} show people who are tested too. Take them out of one "
            "folder. If only their labels are alike, give them others in a manifest."
        )


def _divide(
    people: People, settings: DataSettings, seed: int, division: Division
) -> list[dict[str, Split]]:
    """Each fold's splits."""
    fixed = {subject: _fixed_split(subject, scans) for subject, scans in people.items()}
    if division.folds > 1 and any(fixed.values()):
        raise UserError("The manifest fixes splits, and so would `folds`. Leave out one of them.")
    if division.pairs:
        unpaired = [name for name, scans in people.items() if not any(s.still for s in scans)]
        if len(unpaired) == len(people):
            raise UserError(NO_PAIRS)
        fixed |= dict.fromkeys((name for name in unpaired if not fixed[name]), "train")
    if division.folds > 1:
        return split_in_folds(fixed, settings.split, seed, division.folds)
    return [split_subjects(fixed, division.shares(settings.split), seed)]


def _scans_by_subject(survey: Survey, manifest: Path | None, spare: Path) -> People:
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
        if scan.still and subjects[scan.still.label] != subjects[scan.label]:
            raise UserError(
                f"In {survey.folder}, {scan.label} and its reference {scan.still.label} are of "
                "two subjects. Give both one label in the manifest's subject column."
            )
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
