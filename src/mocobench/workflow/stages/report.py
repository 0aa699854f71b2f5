"""Gather the scores, and write the tables, the figures and the report."""

from pathlib import Path
from typing import Any

import pandas as pd

from mocobench.errors import UserError
from mocobench.files import write_json
from mocobench.reporting.outputs import write_outputs
from mocobench.reporting.prose import counted
from mocobench.reporting.run import Run
from mocobench.workflow.gather import gather

LISTED_FAILURES = 5


def run(output: Path, out: str, layout: dict[str, Any]) -> None:
    failed = gather(Path(out), layout)
    write_outputs(Run.load(Path(out)))
    if not failed.empty:
        raise UserError(_describe(failed))
    write_json(output, {})


def _describe(failed: pd.DataFrame) -> str:
    lines = []
    for method, cases in failed.groupby("method", sort=False):
        lines.append(f"{method} failed on {counted(len(cases), 'case')}:")
        for case in cases.head(LISTED_FAILURES).itertuples():
            lines += [f"  {case.scenario} {case.case}: {case.reason}", f"    log: {case.log}"]
    lines.append("scores.csv lists them all. The same command tries only these again.")
    return "\n".join(lines)
