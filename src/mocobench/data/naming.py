"""What the names of files and protocols say about contrasts and subjects."""

import re
from collections.abc import Iterable
from itertools import takewhile

UNKNOWN_CONTRAST = "UNKNOWN"
M4RAW_NAME = re.compile(r"(\d{10})_(T1|T2|FLAIR|GRE)\d\d\.h5", re.IGNORECASE)
IXI_NAME = re.compile(r"IXI\d{3}", re.IGNORECASE)

# The first match wins: a "T2 FLAIR" is a FLAIR.
_CONTRASTS = {
    "FLAIR": r"flair|dark.?fluid",
    "T1POST": r"t1w?.?(?:post|ce|gd)",
    "T2STAR": r"t2.?starw?|t2\*",
    "T1": r"t1w?(?:pre)?|mprage",
    "T2": r"t2w?",
    "PD": r"pd(?:w|fs)?",
    "GRE": r"gre",
}
_PATTERNS = {
    name: re.compile(rf"(?<![a-z])(?:ax|cor|sag)?(?:{spellings})(?![a-z])", re.IGNORECASE)
    for name, spellings in _CONTRASTS.items()
}
_NUMBERED_PERSON = re.compile(
    r"(?<![a-z])(?:sub-[a-z0-9]+|ixi\d{3}|(?:patient|subject|subj|sub|participant)[-_ ]?\d+)"
)
_SAME_PERSON = re.compile(
    r"(?<![a-z])(?:(?:study|ses|session|visit|run|rep|echo)[-_ ]?\d+"
    r"|(?:anat|train|training|val|validation|test)(?![a-z0-9]))"
)
_EXTENSION = re.compile(r"\.(?:nii(?:\.gz)?|h5|hdf5)$")
_DERIVED = re.compile(
    r"(?:^|/)derivatives/|(?<![a-z])(?:(?:brain|lesion)?mask|d?seg|segmentation|labels?)(?![a-z/])"
    r"[^/]*$"
)


def contrast_in(*texts: str) -> str:
    """The contrast that the first telling text names, as in AXT2, T2w or t2_tse_tra."""
    found = (name for text in texts for name, rule in _PATTERNS.items() if rule.search(text))
    return next(found, UNKNOWN_CONTRAST)


def contrast_name(typed: str) -> str:
    """Our spelling of a contrast that a user typed."""
    found = contrast_in(typed)
    return typed.strip().upper() if found == UNKNOWN_CONTRAST else found


def is_derived(path: str) -> bool:
    """Whether a relative path names a mask, a segmentation or a BIDS derivative."""
    return bool(_DERIVED.search(path.lower()))


def subjects_from_paths(paths: Iterable[str]) -> dict[str, str]:
    """Each relative path's subject.

    A name like sub-01, IXI002 or patient7 decides. Otherwise the first word that tells the paths
    apart does, leaving aside words for contrasts, sessions and splits. Taking no more than that
    errs towards joining two people, which is harmless, and away from parting one.
    """
    words = {path: _telling_words(path) for path in paths}
    columns = map(set, zip(*words.values(), strict=False))
    shared = len(list(takewhile(lambda column: len(column) == 1, columns)))
    subjects = {}
    for path, names in words.items():
        # A group's name needs the number after it, as in HC_01 and MS_01.
        numbered = re.fullmatch(r"\D+-\d{2,}", "-".join(names[shared : shared + 2]))
        person = _NUMBERED_PERSON.search(path.lower())
        subjects[path] = person[0] if person else "-".join(names[: shared + 1 + bool(numbered)])
    return subjects


def _telling_words(path: str) -> list[str]:
    text = _EXTENSION.sub("", path.lower())
    for pattern in (*_PATTERNS.values(), _SAME_PERSON):
        text = pattern.sub("", text)
    return re.findall(r"[^\W_]+", text)
