"""What the names of files and protocols say about contrasts, and how labels of people compare."""

import re
from unicodedata import normalize

UNKNOWN_CONTRAST = "UNKNOWN"
M4RAW_NAME = re.compile(r"(\d{10})_(T1|T2|FLAIR|GRE)\d\d\.h5", re.IGNORECASE)
IXI_NAME = re.compile(r"IXI\d{3}(?!\d)", re.IGNORECASE)
FASTMRI_NAME = re.compile(r"file(?:_brain_AX\w+_\d+_\d+|\d{7}(?:_v2)?)\.h5")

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
_EXTENSION = re.compile(r"\.(?:nii(?:\.gz)?|h5|hdf5)$")
_NO_LABEL = re.compile(r"\W*(?:n/a|none|null|unknown|tbd)?\W*|#[\w/]+[!?]", re.IGNORECASE)
_ANONYMOUS = re.compile(
    r"(?:anon(?:ymous|ymi[sz]ed)?|placeholder|removed|redacted|deidentified|unknown|none|patient"
    r"|subject|test|name|id|no|x)*"
)


def contrast_in(*texts: str) -> str:
    """The contrast that the first telling text names, as in AXT2, T2w or t2_tse_tra."""
    found = (name for text in texts for name, rule in _PATTERNS.items() if rule.search(text))
    return next(found, UNKNOWN_CONTRAST)


def contrast_name(typed: str) -> str:
    """Our spelling of a contrast that a user typed."""
    found = contrast_in(typed)
    return typed.strip().upper() if found == UNKNOWN_CONTRAST else found


def without_contrasts(text: str) -> str:
    for pattern in _PATTERNS.values():
        text = pattern.sub(" ", text)
    return text


def without_extension(name: str) -> str:
    return _EXTENSION.sub("", name)


def label_key(label: str) -> str:
    """The same for labels that differ only in case, accents, punctuation or leading zeros."""
    pieces = re.findall(r"\d+|[^\W\d_]+", normalize("NFKD", label).casefold().removesuffix(".0"))
    return "".join(f"#{int(piece)}" if piece.isdecimal() else piece for piece in pieces)


def is_no_label(cell: str) -> bool:
    """Whether a cell is empty, holds a spreadsheet's error, or says that nothing is known."""
    return bool(_NO_LABEL.fullmatch(cell))


def is_anonymous(field: str) -> bool:
    """Whether a header's field holds only what anonymisers write for everyone."""
    return is_no_label(field) or bool(_ANONYMOUS.fullmatch(label_key(field)))
