"""What paths suggest about who is who. It is only ever a guess."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePosixPath

from mocobench.data.naming import (
    UNKNOWN_CONTRAST,
    contrast_in,
    without_contrasts,
    without_extension,
)

VISIT_WORDS = r"pre|post|(?:re)?test|base(?:line)?|bl|fu|follow.?up|repeat|rescan|before|after"
_NUMBERED_PERSON = re.compile(
    r"(?<![a-z])(?:sub-[a-z0-9]+|(?:ixi|patient|pat|subject|subj|sub|participant|case)[-_ ]?\d+)"
)
# Dates, visits, series, sequences, conditions and splits say nothing about the person.
_IMPERSONAL = re.compile(
    r"(?<!\d)(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[-_t]?\d{6})?(?!\d)"
    r"|(?<![a-z])(?:ses-[a-z0-9]+"
    r"|(?:study|st|exam|ses|session|visit|v|tp|timepoint|day|week|month|year|run|rep|echo|scan"
    r"|series|se|mr|site|batch)[-_ ]?\d+"
    rf"|(?:{VISIT_WORDS}|still|nod|shake|motion|moved|anat|dicom|nifti|raw|[tf]se|tra|ax|axial|sag"
    r"|cor|[23]d|train|training|val|validation)(?![a-z]))"
)


@dataclass(frozen=True)
class Hint:
    person: str
    """Empty if the path says nothing."""
    words: frozenset[str]
    """All that might be part of a person's name."""


def read_paths(paths: Mapping[str, PurePosixPath]) -> dict[str, Hint]:
    """The hint in each relative path, by the path's key.

    A name like sub-01 or patient7 is the person. Otherwise the first word that tells the paths
    apart is. Taking no more than that errs towards joining two people, and away from parting one.
    """
    telling = {
        key: [part for part in path.parts if telling_words(part)] for key, path in paths.items()
    }
    words = {key: telling_words("/".join(parts)) for key, parts in telling.items()}
    shared_words = _shared_start(list(words.values()))
    shared_parts = _shared_start([list(map(telling_words, parts)) for parts in telling.values()])
    hints = {}
    for key, path in paths.items():
        text = str(path).lower()
        own = words[key][shared_words:]
        # A group's name needs the number after it, as in HC_01 and MS_01.
        is_numbered = re.fullmatch(r"\D{1,2}_\d{2,}", start := "_".join(own[:2])) and start in text
        named = _NUMBERED_PERSON.search(text)
        person = named[0] if named else "-".join(own[: 2 if is_numbered else 1])
        parts = telling[key][shared_parts:]
        # Below the person's own folder, a name with a contrast in it is that of a protocol.
        parts[1:] = [part for part in parts[1:] if contrast_in(part) == UNKNOWN_CONTRAST]
        hints[key] = Hint(person, frozenset(telling_words("/".join(parts))))
    return hints


def telling_words(text: str) -> list[str]:
    text = _IMPERSONAL.sub(" ", without_contrasts(without_extension(text.lower())))
    return re.findall(r"[^\W_]+", text)


def _shared_start(sequences: list[list]) -> int:
    columns = zip(*sequences, strict=False)
    return len(list(takewhile(lambda column: column.count(column[0]) == len(column), columns)))
