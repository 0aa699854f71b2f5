"""Keeping absolute paths, which can name people, out of what is made to be shared."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

START = r"(?:file://|~\w*)?/(?=[^\s/])"
# A folder's name may hold spaces, but punctuation before a space belongs to the sentence.
FOLDER = r"""(?:(?![,;:.]\s)[^/\n])*[^\s/'"=(\[:~]/+"""
QUOTED = rf"""(?<="){START}[^"\n]*(?=")|(?<='){START}[^'\n]*(?='(?!\w))"""
BARE = rf"""(?<![\w/.<)\]}}%°…]){START}(?:{FOLDER})*(?:[^\s,;)\]'"]*[^\s,;)\]'".:])?"""
PATH = re.compile(f"{QUOTED}|{BARE}")


def hide_paths(text: str) -> str:
    return PATH.sub(lambda match: _shorten(match[0]), text)


def without_paths(value: Any) -> Any:
    """A setting, with the paths in it hidden at any depth."""
    match value:
        case Mapping():
            return {without_paths(key): without_paths(part) for key, part in value.items()}
        case list() | tuple():
            return type(value)(map(without_paths, value))
        case str():
            return _shorten(value) if re.match(START, value) else hide_paths(value)
    return value


def _shorten(path: str) -> str:
    """A file keeps its name, and a folder nothing."""
    return f"…/{PurePath(path).name}" if PurePath(path).suffix else "…"
