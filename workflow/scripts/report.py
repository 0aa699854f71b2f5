"""Gather the scores, and draft the tables, the figures and the report."""

from pathlib import Path
from typing import Any

import pandas as pd

from mocobench.config import Settings
from mocobench.core.files import failure_path, write_json, write_text
from mocobench.errors import UserError
from mocobench.exchange.imported import add_row
from mocobench.plugins.usage import RECORDER
from mocobench.project import PACKAGE
from mocobench.reporting.gather import gather
from mocobench.reporting.outputs import write_outputs
from mocobench.reporting.prose import counted
from mocobench.reporting.run import Run
from mocobench.runs.output_folder import SET_ASIDE, OutputFolder
from mocobench.workflow import console
from mocobench.workflow.layout import lay_out
from mocobench.workflow.plan import Plan

LISTED_FAILURES = 5


def run(output: Path, draft: Path, log: Path, settings: dict[str, Any], device: str) -> None:
    plan = Plan(Settings(**settings), device)
    layout, folder = lay_out(plan), OutputFolder(plan.settings.out)
    if Path(plan.report(layout)).name != draft.name:
        raise UserError("A method or a metric was edited during the run. Run again.")
    RECORDER.note("file", PACKAGE / "reporting" / "templates")
    failed = gather(folder.path, layout | {"identity": draft.name[-12:]}, draft)
    for name in layout.get("imported", ()):
        add_row(Run(folder.path, tables=draft), name, draft)
    write_outputs(Run(folder.path, tables=draft), draft)
    # Snakemake is about to delete the tables, and the user may have edited them meanwhile.
    if earlier := folder.make_way(draft):
        print(SET_ASIDE, earlier, file=console.terminal)
    if not failed.empty:
        write_text(failure_path(log), _describe(failed))
    write_json(output, {})


def _describe(failed: pd.DataFrame) -> str:
    lines = []
    for method, cases in failed.groupby("method", sort=False):
        lines.append(f"{method} failed on {counted(len(cases), 'case')}:")
        for case in cases.head(LISTED_FAILURES).itertuples():
            lines += [f"  {case.scenario} {case.case}: {case.reason}", f"    log: {case.log}"]
    lines.append("scores.csv lists them all. The same command tries only these again.")
    return "\n".join(lines)
