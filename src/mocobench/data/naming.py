"""What the names of files and protocols say about contrasts and subjects."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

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

    A name like sub-01, IXI002 or patient7 decides. Otherwise it is the outermost folder or file
    name that tells the scans apart, without its words for contrasts, sessions and splits.
    """
    parts = {path: _telling_parts(path) for path in paths}
    depth = 0
    for level in zip(*parts.values(), strict=False):
        if len(set(level)) > 1:
            break
        depth += 1
    subjects = {}
    for path, names in parts.items():
        person = _NUMBERED_PERSON.search(path.lower())
        subjects[path] = person[0] if person else "/".join(names[: depth + 1])
    return subjects


def _telling_parts(path: str) -> list[str]:
    parts = []
    for part in PurePosixPath(_EXTENSION.sub("", path.lower())).parts:
        for pattern in (*_PATTERNS.values(), _SAME_PERSON):
            part = pattern.sub("", part)
        parts.append("-".join(re.findall(r"[^\W_]+", part)))
    return [part for part in parts if part]
