"""Telling an anatomical magnitude image from all else that scanners and pipelines write."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

import numpy as np

from mocobench.data.formats.volume import NotAScan
from mocobench.data.naming import UNKNOWN_CONTRAST, contrast_in, without_extension

PHASE = "a phase image"
PART = "a real or imaginary part"
MAP = "a derived map"
SERIES = "a diffusion, perfusion or functional image"
MASK = "a mask or a segmentation"
LOCALISER = "a localiser"
OTHER_MODALITY = "a PET or CT image"

_IMAGE_TYPES = {
    PHASE: r"P|PHASE.*|VELOCITY.*",
    PART: r"R|I|REAL|IMAGINARY",
    "a mosaic of slices": r"MOSAIC",
    "an ADC map": r"E?ADC",
    MAP: r".*MAP|FA|SUB|SUBTRACTION|TTEST",
    SERIES: r"DIFFUSION|TRACEW?|PERFUSION|ASL|FMRI",
    "a projection or a reformat": r"PROJECTION.*|M[NI]*IP.*|MPR|REFORMATTED",
    LOCALISER: r"LOCALIZER",
}
# All that filters, stitching and anonymisers add to the ImageType of a plain image.
_PLAIN_TYPES = r"DERIVED|PRIMARY|SECONDARY|OTHER|NONE|M|MAGNITUDE|M_\w+|[TF]?[SF]F?E|IR|ND|NORM"
_PLAIN_TYPES += r"|DIS[23]D|[FM]+\d?|FIL|UNI|DIXON|WATER|W|IN_PHASE|AXIAL|T[12]|"
_WORDS = {
    PHASE: r"part-phase|phasediff|phase[12]|pha[_ ]images",
    PART: r"part-(?:real|imag)|imaginary",
    "an ADC map": r"e?adc",
    MAP: r"(?:[tr][12](?:star|rho|\*)?|pd|[msb]0|[tr]?b1|chi|mwf|mt[vr]?|field)[-_ ]?map(?:s|hz)?"
    r"|mtr|mtsat|colfa|qsm|cb[fv]|mip|tb1[a-z]+|rb1cor|derivatives",
    SERIES: r"dwi|dti|diff|diffusion|tracew|bold|sbref|fmri|func|fmap|ep2d|p?c?asl|m0scan|perf",
    MASK: r"[a-z]*masks?|(?:a|d|prob)?seg|segmentations?|labels?(?:tr|ts)?|aparc|pve",
    LOCALISER: r"locali[sz]er|(?:aahead|aa)?scout",
    OTHER_MODALITY: r"pet",
}
# These could be initials or parts of a protocol's name, so they count only at the end.
_ENDINGS = {
    PHASE: r"pha?|phmag|(?<!in[-_ ])(?<!of[-_ ])(?<!out[-_ ])(?<!opp[-_ ])phase",
    PART: r"real|imag",
    MAP: r"fa|md|magnitude[12]",
    SERIES: r"epi",
    MASK: r"lesions?|roi",
    OTHER_MODALITY: r"ct",
}
# The values of these BIDS entities are the user's own words.
_FREE_TEXT = re.compile(r"(?<![a-z])(?:sub|ses|acq|rec|task|ce|desc)-[a-z0-9]+")

MOST_LABELS = 32


def not_anatomy(what: str) -> NotAScan:
    return NotAScan(f"It is {what}, not an anatomical magnitude image. Use one of those.")


def check_image_type(image_type: Sequence[str]) -> None:
    """Refuse by the values of DICOM's ImageType."""
    for what, pattern in _IMAGE_TYPES.items():
        if any(re.fullmatch(pattern, value) for value in image_type):
            raise not_anatomy(what)


def check_series(image_type: Sequence[str], description: str) -> None:
    """Refuse a DICOM series. A derived one must show that it is still a plain image."""
    check_image_type(image_type)
    if named := _named_in(description.lower()):
        raise not_anatomy(f"named like {named}")
    is_plain = all(re.fullmatch(_PLAIN_TYPES, value) for value in image_type)
    if "DERIVED" in image_type and not (is_plain and contrast_in(description) != UNKNOWN_CONTRAST):
        raise not_anatomy(MAP)


def check_path(path: str) -> None:
    """Refuse by a file's name, or by a folder that is named for nothing but such images."""
    *folders, name = PurePosixPath(path.lower()).parts
    sorts = (*_WORDS.items(), (PHASE, "phase"))
    by_folder = (what for what, words in sorts for part in folders if re.fullmatch(words, part))
    if named := next(by_folder, None) or _named_in(without_extension(name)):
        raise NotAScan(f"It is named like {named}. If it is anatomy, list it in a manifest.")


def check_values(images: Sequence[np.ndarray]) -> None:
    """Refuse slices whose values give them away, whatever they are called."""
    low, high = min(map(np.min, images)), max(map(np.max, images))
    if abs(low + high) < 0.02 * high:
        raise NotAScan("Its values lie evenly about zero, as those of a phase image do.")
    levels = map(np.unique, images)
    if all(len(found) <= MOST_LABELS and np.allclose(found, found.round()) for found in levels):
        raise NotAScan(f"It holds only a few whole numbers, as {MASK} does.")


def _named_in(name: str) -> str | None:
    name = _FREE_TEXT.sub("", name)
    rules = [(what, rf"(?<![a-z])(?:{words})(?![a-z])") for what, words in _WORDS.items()]
    rules += [(what, rf"(?:^|[-_ ])(?:{words})$") for what, words in _ENDINGS.items()]
    return next((what for what, rule in rules if re.search(rule, name)), None)
