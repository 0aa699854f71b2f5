"""The scans that a run tests and trains on, as far as can be told without reading any."""

from dataclasses import dataclass
from pathlib import Path

from mocobench.config import Settings
from mocobench.data.inventory import check_sources, find_manifest, list_folder, user_folder
from mocobench.data.pair_names import pairs_by_name
from mocobench.data.settings import DataSettings
from mocobench.data.sources import SOURCES
from mocobench.data.splits import Division
from mocobench.errors import UserError


@dataclass(frozen=True)
class Supply:
    dataset: DataSettings
    division: Division

    @property
    def holds_only_magnitudes(self) -> bool:
        folder = user_folder(self.dataset)
        return folder is not None and {*list_folder(folder).scans.values()} <= {"NIfTI", "DICOM"}


def supplies(settings: Settings, tests_real: bool, learns_real: bool) -> tuple[Supply, Supply]:
    """For testing, and for training and validation. Without `train_data` they are one."""
    dataset, tests_all = settings.dataset, settings.folds is not None
    if settings.train_data is None:
        pairs = tests_real or learns_real
        _check_pairs(pairs, dataset)
        # No two cases of the phantom show one head, so it has no use for folds.
        folds = 1 if dataset.synthetic else settings.folds or 1
        return (Supply(dataset, Division("both", folds, tests_all, pairs)),) * 2
    _check_pairs(tests_real, dataset)
    training = _training_data(settings.train_data, dataset)
    pairs = (tests_real or learns_real) and _offers_pairs(training)
    if learns_real and not pairs:
        raise UserError(f"{settings.train_data} holds no real pairs for a variant to learn from.")
    return (
        Supply(dataset, Division("testing", 1, tests_all, tests_real)),
        Supply(training, Division("training", pairs=pairs)),
    )


def _check_pairs(are_wanted: bool, dataset: DataSettings) -> None:
    if are_wanted and not dataset.folder:
        raise UserError("Real motion needs moving and still scans of your own. Add data=FOLDER.")


def _training_data(given: Path, dataset: DataSettings) -> DataSettings:
    is_name = str(given) in ("phantom", *SOURCES) and not given.is_dir()
    source = (
        {"source": str(given), "folder": None} if is_name else {"source": "folder", "folder": given}
    )
    training = dataset.model_copy(update=source | {"manifest": None})
    try:
        check_sources(training)
    except UserError as error:
        raise UserError(f"train_data: {error}") from None
    return training


def _offers_pairs(dataset: DataSettings) -> bool:
    from mocobench.data.manifest import read_manifest  # Spares other runs numpy.

    if (folder := user_folder(dataset)) is None:
        return False
    rows = read_manifest(manifest)[0] if (manifest := find_manifest(dataset, folder)) else []
    by_name = pairs_by_name(list_folder(folder).scans)
    return any(by_name.values()) or any(row.reference for row in rows)
