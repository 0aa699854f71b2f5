"""Versioned HDF5 records: the one format of slices, cases, results and weights."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mocobench.core.files import FORMAT_VERSION, atomic, check_version, reading


def write_record(path: Path, fields: Mapping[str, Any]) -> None:
    """Store arrays as checksummed datasets, and all other fields as one JSON attribute."""
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    others = {name: value for name, value in fields.items() if name not in arrays}
    with atomic(path) as scratch, h5py.File(scratch, "w", libver=("v110", "v110")) as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["fields"] = np.bytes_(json.dumps(others))
        for name, array in arrays.items():
            file.create_dataset(name, data=array, fletcher32=array.ndim > 0 and array.size > 0)


def read_record(path: Path) -> dict[str, Any]:
    with reading(path), h5py.File(path, "r", locking=False) as file:
        check_version(path, file.attrs["format_version"])
        arrays = {name: np.asarray(file[name][()]) for name in file}
        return json.loads(file.attrs["fields"]) | arrays


def read_fields(path: Path) -> dict[str, Any]:
    """All but the arrays."""
    with reading(path), h5py.File(path, "r", locking=False) as file:
        return json.loads(file.attrs["fields"])


def case_names(split: str, count: int) -> list[str]:
    """A folder of slices, cases or results has a record of each name."""
    return [f"{split}-{index:04d}" for index in range(count)]


def cases_in(folder: Path) -> list[str]:
    return [path.stem for path in sorted(folder.glob("[!.]*.h5"))]
