"""Gather the scores, and write the tables, the figures and the report."""

import shutil
from pathlib import Path
from typing import Any

import pandas as pd

from mocobench.core.files import write_json
from mocobench.errors import UserError
from mocobench.reporting.outputs import write_outputs
from mocobench.reporting.prose import counted
from mocobench.reporting.run import Run
from mocobench.workflow.gather import gather
from mocobench.workflow.output_folder import OutputFolder

LISTED_FAILURES = 5


def run(output: Path, out: str, layout: dict[str, Any]) -> None:
    folder, draft = OutputFolder(Path(out)), output.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    failed = gather(folder.path, layout, draft)
    write_outputs(Run(folder.path, tables=draft), draft)
    folder.publish(draft)
    shutil.rmtree(draft)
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
