"""A run's cases as plain HDF5 files that hold only what a scanner would give."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path

import h5py
from torch import Tensor

from mocobench.core.case import Case
from mocobench.core.files import FORMAT_VERSION
from mocobench.core.store import case_names
from mocobench.data.catalog import Catalog
from mocobench.data.prepare import prepare_in_turn
from mocobench.data.slices import Slice
from mocobench.errors import UserError
from mocobench.runs.stored import StoredRun
from mocobench.tracks.real_pairs import real_case
from mocobench.tracks.simulated.scenario import OWN_TRACE
from mocobench.tracks.training_pairs import TrainingPairs

TRAINING = "training"


def case_file(scenario: str, case: str) -> Path:
    """Its place in an exported folder, and in one that comes back."""
    if Path(scenario).name != scenario or scenario.startswith("."):
        raise UserError(f"The scenario '{scenario}' cannot name a folder. Rename it and run again.")
    return Path(scenario, f"{case}.h5")


def export(run: StoredRun, folder: Path, pairs: int) -> Iterator[Path]:
    """Write the cases, and so many training `pairs` for each scenario. Yields each file."""
    for scenario in run.scenarios:
        for name in run.cases:
            yield _write(folder / case_file(scenario, name), _blind(run.case(scenario, name)))
        drawn = map(_training_pairs(run, scenario), range(pairs)) if pairs else ()
        for name, pair in zip(case_names("train", pairs), drawn, strict=True):
            yield _write(folder / scenario / TRAINING / f"{name}.h5", _blind(pair) | _truth(pair))


def _blind(case: Case) -> dict[str, object]:
    scan = case.scan
    return {
        "kspace": scan.kspace,
        "image": scan.image().abs(),
        "shots": scan.shots,
        "echoes": scan.echoes,
        "order_known": int(scan.order_known),
        "spacing": scan.spacing,
    }


def _truth(case: Case) -> dict[str, object]:
    if (motion := case.motion) is None:
        return {"reference": case.reference}
    return {"reference": case.reference, "poses": motion.poses, "mask": motion.mask.byte()}


def _write(path: Path, parts: dict[str, object]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        for name, part in parts.items():
            if part is not None:
                file[name] = part.numpy(force=True) if isinstance(part, Tensor) else part
    return path


def _training_pairs(run: StoredRun, scenario: str) -> TrainingPairs:
    if run.record.folds > 1:
        raise UserError(
            f"In {run.folder}, every person is tested, so none has pairs to learn from. Leave out "
            "--training, or export a run without folds."
        )
    motion, listing = run.scenarios[scenario].training, run.training_catalog
    if motion is None or listing is None or motion.trace == OWN_TRACE:
        raise UserError(
            f"{run.folder} does not record what the training pairs of {scenario} are made from. "
            "Leave out --training, or export a run that was made here with no trace of your own."
        )
    catalog = Catalog.load(listing)
    is_real = run.scenarios[scenario].settings.is_real and catalog.division.pairs
    make: Callable[..., Slice | Case] = real_case if is_real else prepare_in_turn
    example = lru_cache(32)(partial(make, catalog, "train"))
    count = catalog.count("train", run.settings.n_train, is_real)
    return TrainingPairs(example, count, motion, run.settings.seed)
