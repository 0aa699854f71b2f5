"""Settings as people type them, which is more than Snakemake's `--config` understands."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from mocobench.plugins.parameters import parse_brackets

TEXT_KEYS = ("preset", "out", "data", "train_data", "note")
NAME_KEYS = ("methods", "scenarios", "metrics", "extra_metrics")
TARGET = re.compile(r"(.*/)?(table1\.(md|tex|csv)|scores\.csv|report\.html|work/\w+/\w+-\w{12}.*)")
SETTING = re.compile(r"\w[\w.-]*=")


def part_settings(words: Iterable[str]) -> tuple[list[str], list[str]]:
    """Entries for `--config`, and the other words. A value ends at a key, option or target."""
    settings: list[str] = []
    others, in_value = [], False
    for word in words:
        if SETTING.match(word):
            settings.append(word)
            in_value = True
        elif in_value and not (re.match(r"--?[A-Za-z]", word) or TARGET.fullmatch(word)):
            settings[-1] = _extend(settings[-1], word)
        else:
            others.append(word)
            in_value = False
    return list(map(_nest, settings)), others


def _extend(setting: str, word: str) -> str:
    key, value = setting.split("=", 1)
    is_bare_list = key in NAME_KEYS and not value.startswith("[")
    return f"{setting}{(',' if is_bare_list else ' ') if value else ''}{word}"


def _nest(setting: str) -> str:
    """Spell `a.b=c` as `a={"b": "c"}`."""
    path, text = setting.split("=", 1)
    key, *inner = path.split(".")
    if not inner:
        return setting
    value = None if text in ("", "null") else parse_brackets(text)
    for name in reversed(inner):
        value = {name: value}
    return f"{key}={json.dumps(value, ensure_ascii=False)}"


def as_typed(
    config: Mapping[str, Any], files: Iterable[Path], entries: Iterable[str]
) -> dict[str, Any]:
    """`config` with names and paths as they were written. Snakemake reads 2024_01 as 202401."""
    written: dict[str, Any] = {}
    for file in files:
        content = yaml.load(file.read_bytes(), yaml.BaseLoader)
        written |= {key: content[key] for key in content if not isinstance(config.get(key), str)}
    for key, text in (entry.split("=", 1) for entry in entries):
        text = re.sub(r"""^(['"])(.*)\1$""", r"\2", text)
        written[key] = parse_brackets(text) if key in NAME_KEYS else text
    keys = (key for key in (*TEXT_KEYS, *NAME_KEYS) if config.get(key) is not None)
    return {**config, **{key: written[key] for key in keys if key in written}}
