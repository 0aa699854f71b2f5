"""Which files in an output folder mocobench made, and nobody has changed since.

`run.json` lists the others with their checksums, and holds one of itself.
"""

import re
from itertools import chain
from pathlib import Path
from typing import Any

from mocobench.core.files import read_json, write_json
from mocobench.core.journal import sha256
from mocobench.errors import UserError
from mocobench.seeds import digest

RECORD = "run.json"
OUTPUT_NAME = re.compile(
    r"table1\.(md|tex|csv)|(scores|detector|comparisons)\.csv|report\.html|run\.json|figures/"
    r"(median_cases(_\d+)?|distributions|quality_against_time|ranking|severity|motion"
    r"|training_curves)\.(png|pdf)"
)


def outputs_in(folder: Path) -> list[str]:
    """What lies there under a name that a run may write, with `run.json` last."""
    paths = chain(folder.glob("*"), folder.glob("figures/*"))
    names = filter(OUTPUT_NAME.fullmatch, (str(path.relative_to(folder)) for path in paths))
    return sorted(names, key=lambda name: (name == RECORD, name))


def read_run_record(folder: Path) -> dict[str, Any] | None:
    """None unless `run.json` is that of a run."""
    try:
        record = read_json(folder / RECORD)
    except UserError:
        return None
    return record if record.keys() >= {"identity", "settings", "methods", "versions"} else None


def seal(folder: Path) -> None:
    """Note in `run.json` what the outputs beside it hold."""
    files = {name: sha256(folder / name) for name in outputs_in(folder) if name != RECORD}
    record = read_json(folder / RECORD) | {"files": files}
    record.pop("seal", None)
    write_json(folder / RECORD, record | {"seal": digest(record)})


def foreign_outputs(folder: Path) -> list[str]:
    """The outputs that mocobench did not make, or that were edited."""
    names, record = outputs_in(folder), read_run_record(folder)
    if record is None:
        return names
    plain = [
        name for name in names if (folder / name).is_file() and not (folder / name).is_symlink()
    ]
    if "files" in record:
        ours = [name for name in plain if record["files"].get(name) == sha256(folder / name)]
        ours += [RECORD] * (record.pop("seal", None) == digest(record))
    else:
        ended = _end_of_run(folder)
        ours = [name for name in plain if (folder / name).stat().st_mtime <= ended]
    return [name for name in names if name not in ours]


def _end_of_run(folder: Path) -> float:
    """Where a run noted no checksums, its files are those that are no newer than this."""
    started = (folder / RECORD).stat().st_mtime
    stored = max((path.lstat().st_mtime for path in folder.glob("work/*/**/*")), default=0)
    # A copy gives every file a new time. With no later file to go by, allow for the figures.
    return stored + 2 if stored > started else started + 600
