"""Lending a run's parameters and weights, only to code that makes of them what the run did."""

from bdb import BdbQuit
from itertools import islice
from pathlib import Path

from mocobench.core.facts import Present
from mocobench.errors import UserError
from mocobench.plugins.declaration import read_method
from mocobench.plugins.method import Method
from mocobench.runs.replay import Replay, file_of
from mocobench.runs.shelf import Shelf
from mocobench.runs.stored import StoredRun

# A case that the method left alone proves little, so this many are searched for a better one.
MOST_CASES = 20


def lend(
    run: StoredRun,
    row: str,
    scenario: str,
    device: str = "cpu",
    path: Path | None = None,
    fold: int = 0,
) -> Method:
    """`path` is the method's file, where its name alone does not lead to it."""
    entry = run.entry(row)
    path, files = path or file_of(entry), entry.scenarios[scenario]
    declaration, chosen = read_method(path), entry.chosen(scenario, fold)
    # A parameter that has gone since is no loss, unless the run set it.
    parameters = {
        name: value
        for name, value in files.of_fold(fold).parameters.items()
        if name in chosen or declaration.keys_of(name)
    }
    if files.model is None and not declaration.is_trained:
        return Method(path, parameters, device)
    weights = run.model_path(row, scenario, fold)
    try:
        method = Method(path, parameters, device)
    except UserError as error:
        raise _refusal(run, row, path, str(error)) from None
    method.load(weights)
    if Shelf(run.folder / "work", Present()).would_repeat(run.folder / files.results, path):
        return method
    for name in _finished_cases(run, row, scenario, fold):
        if (replay := Replay.load(run, row, scenario, name, method)).is_telling:
            break
    try:
        difference = replay.difference(replay.correct())
    except UserError, BdbQuit:
        raise
    except (Exception, SystemExit) as error:
        difference = f"it stops with {type(error).__name__}: {error}"
    if difference:
        raise _refusal(run, row, path, f"On {scenario} {replay.name}, {difference}")
    return method


def _finished_cases(run: StoredRun, row: str, scenario: str, fold: int) -> list[str]:
    finished = (
        name
        for name in run.cases
        if run.case_path(scenario, name).exists()
        and run.fold(scenario, name) == fold
        and run.result_path(row, scenario, name).exists()
        and run.result(row, scenario, name).image is not None
    )
    if names := list(islice(finished, MOST_CASES)):
        return names
    raise UserError(
        f"{run.folder} holds no case of {scenario} with a result of {row}, so nothing shows that "
        "today's code suits its weights. Copy the folder whole, or run the benchmark again."
    )


def _refusal(run: StoredRun, row: str, path: Path, cause: str) -> UserError:
    return UserError(
        f"{path} is not the code that {run.folder} trained {row} with, or what it uses has "
        f"changed. {cause.rstrip('.')}. Restore that code, or run the benchmark again to train "
        "this one."
    )
