"""ISMRMRD's XML header as real files have it: with parts missing, and with parts of their own."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from typing import Any
from xml.etree import ElementTree

NAMESPACE = "{http://www.ismrm.org/ISMRMRD}"


def read_header(xml: bytes | str) -> Any:
    """An `ismrmrd.xsd.ismrmrdHeader`, with None for all that is absent or empty.

    The package's own `CreateFromDocument` refuses any departure from the schema, such as M4Raw's.
    """
    root = ElementTree.fromstring(xml)
    for element in root.iter():
        element.tag = NAMESPACE + element.tag.rpartition("}")[2]
        element[:] = [child for child in element if len(child) or (child.text or "").strip()]
    # Importing ismrmrd is slow, turns on all of the process's warnings, and gives some of its own.
    with warnings.catch_warnings(record=True):
        from ismrmrd.xsd import ismrmrdHeader
        from xsdata.exceptions import ConverterWarning
        from xsdata.formats.dataclass.parsers import XmlParser
        from xsdata.formats.dataclass.parsers.config import ParserConfig

        warnings.simplefilter("ignore", ConverterWarning)  # A value such as "16.0ms" stays text.
        config = ParserConfig(fail_on_unknown_properties=False, class_factory=_with_gaps)
        return XmlParser(config=config).from_bytes(ElementTree.tostring(root), ismrmrdHeader)


def sizes_in(encoding: Any, space: str, name: str, defaults: Sequence[float]) -> list[float]:
    """The x, y and z of one entry, with the default for each that is absent or zero."""
    sizes = (entry(encoding, space, name, axis) for axis in "xyz")
    return [abs(float(size or 0)) or default for size, default in zip(sizes, defaults, strict=True)]


def entry(element: Any, *names: str) -> Any:
    """What lies down a path of names, or None if any part of it is absent."""
    for name in names:
        element = getattr(element, name, None)
    return element


def echo_train_in(xml: bytes | str) -> int:
    """The length of the echo train, under the standard's name or M4Raw's, or else 0."""
    for name in ("echoTrainLength", "echo_train_length"):
        with suppress(ElementTree.ParseError, ValueError, OverflowError):
            return int(float(ElementTree.fromstring(xml).findtext(f".//{{*}}{name}", "")))
    return 0


def _with_gaps(kind: Any, given: dict[str, Any]) -> Any:
    return kind(**{field.name: given.get(field.name) for field in fields(kind)})
