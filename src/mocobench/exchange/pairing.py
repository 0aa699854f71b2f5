"""Whether two runs scored the same cases in the same way, so that their rows may share a table."""

import numpy as np
import pandas as pd

from mocobench.errors import UserError
from mocobench.reporting.difference import differing_settings
from mocobench.reporting.run import UNCORRECTED, Run

# Another processor's rounding moves a score by less than this share of it.
ROUNDING = 1e-3
SHAPING_CASES = (
    "seed",
    "n_test",
    "folds",
    "split",
    "dataset.",
    "motion.",
    "scans only",
    "versions.nilearn",
)


def check_pairing(first: Run, second: Run) -> None:
    both = f"{first.folder} and {second.folder}"
    differences = differing_settings(first, second)
    if scoring := _listed(differences, ("scoring.",)):
        raise UserError(f"{both} were scored differently: {scoring}. Run one again like the other.")
    a, b = (_cases(run) for run in (first, second))
    shared = [name for name in first.scenarios if name in second.scenarios]
    has_identities = all("case_id" in run.scores for run in (first, second))
    if (
        _slices(first) != _slices(second)
        or differences.keys() & {"seed", "dataset.matrix"}
        or (has_identities and set(a.loc[shared, "case_id"]) != set(b.loc[shared, "case_id"]))
    ):
        causes = (
            _listed(differences, SHAPING_CASES) or "their settings are alike, so the code differs"
        )
        raise UserError(f"{both} have different cases: {causes}. Run one again like the other.")

    if all(UNCORRECTED in run.methods for run in (first, second)):
        if not agree(first, second, UNCORRECTED):
            raise UserError(
                f"{both} give the uncorrected scans different scores, so they simulate or score "
                "differently. Run both with one version of mocobench."
            )
    elif shared and not has_identities:
        raise UserError(
            f"One of {both} does not record its cases' identities, so only the scores of the "
            f"uncorrected scans can pair them. Add '{UNCORRECTED}' to the methods of both."
        )


def agree(first: Run, second: Run, method: str) -> bool:
    """Whether a row has the same scores in both runs, in the scenarios where both have it."""
    metrics = [metric.name for metric in first.table_metrics if metric.name in second.metrics]
    a, b = (run.rows_of(method).set_index(["scenario", "case"])[metrics] for run in (first, second))
    shared = a.index.intersection(b.index)
    return np.allclose(a.loc[shared], b.loc[shared], ROUNDING, 0, equal_nan=True)


def _cases(run: Run) -> pd.DataFrame:
    return run.scores.drop_duplicates(["scenario", "case"]).set_index("scenario")


def _slices(run: Run) -> set[tuple[str, str]]:
    return set(zip(run.scores["case"], run.scores["slice"], strict=True))


def _listed(differences: dict[str, tuple[str, str]], starts: tuple[str, ...]) -> str:
    parts = (
        f"{key} is {a} and {b}" for key, (a, b) in differences.items() if key.startswith(starts)
    )
    return "; ".join(parts)
