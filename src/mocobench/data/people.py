"""Who is who. Splits rest on this, so it is either settled by evidence or left to the user."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath

from scipy.cluster.hierarchy import DisjointSet

from mocobench.data.inventory import some
from mocobench.data.naming import (
    FASTMRI_NAME,
    IXI_NAME,
    M4RAW_NAME,
    is_anonymous,
    is_no_label,
    label_key,
    without_contrasts,
)
from mocobench.data.path_hints import VISIT_WORDS, Hint, read_paths, telling_words
from mocobench.data.sources import SOURCES
from mocobench.data.survey import Found
from mocobench.errors import UserError

Marks = dict[str, set[str]]
"""For each scan, by its label, all that points to its person."""

_BIDS_SUBJECT = re.compile(r"(?<![a-z0-9])sub-[a-z0-9]+")
_VISIT_SUFFIX = re.compile(rf"(?<=\d)(?:[a-c]|(?:v|visit|ses|tp)\d+|{VISIT_WORDS})$")
# Every study has a first subject, but few share a longer number.
_TELLING_LABEL = re.compile(r"[1-9]\d{3}|\d{5}|sub-[a-z]+[1-9]\d\d")
# Anonymisers write dates up to this one in place of the real date of birth.
_LAST_DUMMY_DATE = "19010101"


class Unsettled(Exception):
    """The evidence does not say who is who. The message gives the reason."""


def settle_people(scans: Sequence[Found]) -> dict[str, str]:
    """Each scan's subject, by the scan's label."""
    if any(scan.row.subject for scan in scans):
        return _by_manifest(scans)
    for read_names in (_open_ms_names, _m4raw_names, _ixi_names, _fastmri_names, _bids_names):
        names = {scan.label: read_names(scan) for scan in scans}
        if all(names.values()):
            return _by_names(scans, names)
    return _by_headers(scans)


def guess_people(scans: Sequence[Found]) -> dict[str, str]:
    """The best guess at each scan's subject. It joins all scans that anything links."""
    hints, headers = _hints(scans), _header_marks(scans)
    for scan in scans:
        if words := "".join(telling_words(_own_id(scan))):
            headers[scan.label].add(f"words {words}")
    on_all = set.intersection(*headers.values())
    marks, names, stills = {}, {}, {scan.still.label for scan in scans if scan.still}
    for number, scan in enumerate(scans, 1):
        in_path = {*_bids_names(scan), hints[scan.label].person} - {""}
        in_path = {_VISIT_SUFFIX.sub("", name) for name in in_path}
        found = set(map(label_key, in_path)) | (headers[scan.label] - on_all)
        if scan.label in stills or scan.still:
            found.add(f"pair {(scan.still or scan).label}")
        marks[scan.label] = found or {without_contrasts(scan.label)}
        has_own_id = f"id {label_key(scan.patient.id)}" in found
        names[scan.label] = in_path or {scan.patient.id if has_own_id else f"person{number}"}
    return _name_groups(_join(marks), names)


def lasting_marks(scan: Found) -> set[str]:
    """What would point to the same person in any other folder, as `sub-01` would not."""
    named = _open_ms_names(scan) | _m4raw_names(scan) | _ixi_names(scan) | _fastmri_names(scan)
    labels = {scan.row.subject} if scan.row.subject else _bids_names(scan) | {_own_id(scan)}
    marks = {scan.checksum, *named}
    marks |= {label_key(label) for label in labels if _TELLING_LABEL.search(label)}
    header = {m for m in _header_marks([scan])[scan.label] if m.startswith(("name", "born"))}
    return marks | {" ".join(sorted(header))} if len(header) == 2 else marks


def _by_manifest(scans: Sequence[Found]) -> dict[str, str]:
    if blank := [scan.label for scan in scans if is_no_label(scan.row.subject)]:
        raise UserError(
            f"The manifest names some subjects, but none for {some(blank)}. Name all or none, so "
            "that no one can land in two splits."
        )
    names = {scan.label: {scan.row.subject} for scan in scans}
    return _name_groups(_join(_mapped(label_key, names)), names)


def _by_names(scans: Sequence[Found], names: Marks) -> dict[str, str]:
    """Names that follow a standard stand, unless something links two of them."""
    keys = _mapped(label_key, names)
    for label, found in keys.items():
        if len(found) > 1:
            raise Unsettled(f"the scan {label} is filed under {some(sorted(names[label]))}")
    people = _join(keys)
    if pair := _linked_across(people, _mapped(_stem, names)):
        raise Unsettled(f"{pair} are named like two visits of one person")
    if pair := _linked_across(people, _header_marks(scans)):
        raise Unsettled(f"{pair} are named as two people, but their headers point to one")
    return _name_groups(people, names)


def _by_headers(scans: Sequence[Found]) -> dict[str, str]:
    """Some exports give each visit a new ID, and some give all the same, so paths must agree."""
    headers, hints = _header_marks(scans), _hints(scans)
    if len(scans) > 1 and (blank := [label for label, marks in headers.items() if not marks]):
        raise Unsettled(f"neither a BIDS name nor a header names the person in {some(blank, 3)}")
    people = _join(headers)
    in_paths = {label: {_stem(hint.person)} - {""} for label, hint in hints.items()}
    words = {scan.label: _name_like(hints[scan.label], scan.patient.id) for scan in scans}
    on_all = set.intersection(*({w for label in person for w in words[label]} for person in people))
    telling = {label: in_paths[label] | words[label] - on_all for label in words}
    if pair := _linked_across(people, telling):
        raise Unsettled(f"the headers of {pair} differ, but their paths or IDs are alike")

    if len(people) == 1:
        lasting = (_of_kind(kind, headers) for kind in ("name", "born"))
        if any(len(set().union(*marks.values())) > 1 for marks in (in_paths, *lasting)):
            raise Unsettled("the headers link all scans, but paths or names suggest several people")
    elif not (
        _headers_suffice(scans, headers) or (all(in_paths.values()) and _join(in_paths) == people)
    ):
        raise Unsettled("the headers' IDs may be new at each visit, and no path bears them out")
    return _name_groups(people, {scan.label: {_own_id(scan) or scan.label} for scan in scans})


def _headers_suffice(scans: Sequence[Found], headers: Marks) -> bool:
    """fastMRI's layout has one ID a person. Others need what a new visit does not change."""
    if all(scan.format == "fastMRI-style" for scan in scans):
        return True
    # A name with a number in it is a pseudonym, and then the date of birth may be invented too.
    if any(re.search(r"\d", scan.patient.name) for scan in scans):
        return False
    return any(all(_of_kind(kind, headers).values()) for kind in ("name", "born"))


def _of_kind(kind: str, headers: Marks) -> Marks:
    return {label: {m for m in marks if m.startswith(kind)} for label, marks in headers.items()}


def _header_marks(scans: Iterable[Found]) -> Marks:
    marks: Marks = {}
    for scan in scans:
        patient = scan.patient
        # Middle names come and go, and so does the order of the other two.
        name = " ".join(sorted(re.split(r"[\^,\s]+", patient.name.casefold().strip("^ "))[:2]))
        born = patient.birth_date if patient.birth_date > _LAST_DUMMY_DATE else ""
        fields = {"id": patient.id, "name": name, "born": born}
        marks[scan.label] = {
            f"{kind} {label_key(text)}" for kind, text in fields.items() if not is_anonymous(text)
        }
    return marks


def _hints(scans: Iterable[Found]) -> dict[str, Hint]:
    """The names of DICOM files are serial numbers, so only their folders count."""
    paths = ((scan, PurePosixPath(scan.label)) for scan in scans)
    return read_paths({s.label: path.parent if s.kind == "DICOM" else path for s, path in paths})


def _name_like(hint: Hint, patient_id: str) -> set[str]:
    """The words of a path and an ID, less the small numbers that count series and visits."""
    whole = hint.words | set(telling_words(patient_id))
    # ann1 and ann2 may be one person, and so may 001a and 001b.
    words = whole | {re.sub(r"^(\D{2,})\d\d?$", r"\1", word) for word in whole}
    words |= {_VISIT_SUFFIX.sub("", word) for word in whole}
    return {label_key(word) for word in words if not re.fullmatch(r"\d\d?", word)}


def _stem(name: str) -> str:
    return label_key(_VISIT_SUFFIX.sub("", name))


def _own_id(scan: Found) -> str:
    return "" if is_anonymous(scan.patient.id) else scan.patient.id


def _open_ms_names(scan: Found) -> set[str]:
    files = SOURCES["open-ms"].files
    return {name.split("/")[0] for name, checksum in files.items() if checksum == scan.checksum}


def _m4raw_names(scan: Found) -> set[str]:
    return {match[1]} if (match := M4RAW_NAME.fullmatch(scan.file_name)) else set()


def _ixi_names(scan: Found) -> set[str]:
    return {match[0].lower()} if (match := IXI_NAME.match(scan.file_name)) else set()


def _fastmri_names(scan: Found) -> set[str]:
    return {_own_id(scan)} - {""} if FASTMRI_NAME.fullmatch(scan.file_name) else set()


def _bids_names(scan: Found) -> set[str]:
    return set(_BIDS_SUBJECT.findall(" ".join([scan.label, *scan.copies]).lower()))


def _mapped(function: Callable[[str], str], marks: Marks) -> Marks:
    return {label: set(map(function, found)) for label, found in marks.items()}


def _join(marks: Marks) -> set[frozenset[str]]:
    """The groups of scans that shared marks link."""
    groups, first_with = DisjointSet(marks), dict[str, str]()
    for label, found in marks.items():
        for mark in found:
            groups.merge(first_with.setdefault(mark, label), label)
    return set(map(frozenset, groups.subsets()))


def _linked_across(people: set[frozenset[str]], marks: Marks) -> str | None:
    """Two scans of different people that share a mark, if there are any."""
    holders: dict[str, dict[frozenset[str], str]] = defaultdict(dict)
    person_of = {label: person for person in people for label in person}
    for label, found in marks.items():
        for mark in sorted(found):
            holders[mark].setdefault(person_of[label], label)
            if len(holders[mark]) > 1:
                return " and ".join(holders[mark].values())
    return None


def _name_groups(people: set[frozenset[str]], names: Mapping[str, set[str]]) -> dict[str, str]:
    named = {person: min(min(names[label]) for label in person) for person in people}
    return {label: name for person, name in named.items() for label in person}
