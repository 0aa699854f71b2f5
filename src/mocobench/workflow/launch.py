"""All that the Snakefile needs: the planned jobs, and what to do before and after them."""

import json
import logging
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mocobench.command_line import as_typed
from mocobench.config import load_settings
from mocobench.core.files import failure_path
from mocobench.core.journal import JOURNAL
from mocobench.devices import resolve_device
from mocobench.errors import UserError
from mocobench.runs.output_folder import SET_ASIDE, OutputFolder
from mocobench.runs.shelf import Shelf
from mocobench.workflow import LAUNCH, PROGRAM
from mocobench.workflow.job import Job
from mocobench.workflow.layout import lay_out
from mocobench.workflow.plan import Plan

# Snakemake's notes on its own workings, and on a failed job that goes on to explain itself.
CHATTER = re.compile(
    "Select jobs|Execute \\d|Finished job|Using shell|Assuming unrestricted|Rules claiming"
    "|Conda environments|Removing temporary"
    "|RuleException:.*mocobench.workflow execute.*(exit status (1|130)\\.|SIGINT)",
    re.DOTALL,
)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Snakemake would print a traceback under any other exception."""
    try:
        yield
    except UserError as error:
        sys.exit(f"mocobench: {error}")


class Launch:
    """It changes no file until `start`, so a dry run changes none."""

    @plain_errors()
    def __init__(self, config: Mapping[str, Any], workflow: Any) -> None:
        logging.getLogger("snakemake.logging").addFilter(lambda r: not CHATTER.match(str(r.msg)))
        sys.excepthook = _print_unless_interrupted
        if workflow.modifier.is_main_snakefile():
            given = workflow.config_settings
            config = as_typed(config, given.configfiles, given.config_args)
        self.settings = settings = load_settings(config)
        self.out, self.folder = settings.out, OutputFolder(settings.out)
        # A cluster node reads the Snakefile again for each job, and must come to the same plan.
        device = (
            json.loads(os.environ[LAUNCH])["device"] if workflow.remote_exec else settings.device
        )
        self.plan = Plan(settings, resolve_device(device) if device == "auto" else device)
        self.report = self.plan.report(lay_out(self.plan))
        self._jobs = {job.name: job for job in self.plan.jobs.values()}
        self._workflow, self._has_told = workflow, workflow.remote_exec
        if not workflow.remote_exec:
            self._find_outdated()

    def inputs(self, name: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: self._once_told(self._jobs[wildcards.name].inputs[name])

    def draft(self, wildcards: Any) -> list[str]:
        return self._once_told([self.report])

    def of_job(self, name: str) -> Callable[[Any], Any]:
        return lambda wildcards: getattr(self._jobs[wildcards.name], name)

    def command(self, wildcards: Any) -> list[str]:
        data = json.dumps(self.plan.lineup.dataset.folder, default=str)
        return [*PROGRAM, "execute", self._jobs[wildcards.name].as_text(), data]

    def workers(self, wildcards: Any) -> int:
        """As many as keep a job to `job_seconds`. Snakemake gives no more than it has cores."""
        job = self._jobs[wildcards.name]
        wanted = math.ceil(job.count * job.seconds / self.settings.resources.job_seconds)
        return job.gpus or min(wanted, job.count)

    def minutes(self, wildcards: Any, threads: int) -> int:
        """Run time to ask a scheduler for, with room for a slow node."""
        job = self._jobs[wildcards.name]
        return math.ceil(2 * job.seconds * max(1, job.count / threads) / 60) + 5

    @plain_errors()
    def start(self) -> None:
        # A cluster's GPUs can be neither tried nor timed from here.
        has_device = self.settings.device != "cuda" or not self._workflow.non_local_exec
        if has_device:
            resolve_device(self.settings.device)
        self.folder.lock()
        self.folder.refuse_clashes()
        if self.folder.identity() not in (None, self._identity):
            print(f"{SET_ASIDE} {self.folder.set_aside()}", file=sys.stderr)
        for job in self.plan.jobs.values():
            self._note(job).unlink(missing_ok=True)
        if self.settings.resources.estimate and has_device:
            cores = str(self._workflow.resource_settings.cores or 1)
            jobs = list(map(vars, self._pending))
            subprocess.run([*PROGRAM, "estimate", cores], input=json.dumps(jobs), text=True)

    def finish(self, succeeded: bool) -> None:
        """Print the table, then whatever went wrong. A failed case fails the run."""
        table = self.folder.path / "table1.md"
        if self.folder.identity() == self._identity and table.exists():
            print(self.folder.summary())
        notes = list(filter(Path.exists, map(self._note, self.plan.jobs.values())))
        for message in dict.fromkeys(note.read_text("utf-8") for note in notes):
            print(f"\n{message}\n", file=sys.stderr)
        if notes and succeeded:
            sys.exit(1)

    @property
    def _identity(self) -> str:
        return self.report[-12:]

    def _note(self, job: Job) -> Path:
        return failure_path(self.folder.logs / job.rule / f"{job.name}.log")

    def _find_outdated(self) -> None:
        """Outputs that failed in part, or used something that has changed since."""
        shelf = Shelf(self.plan.work, self.plan.present)
        JOURNAL.open(shelf.journal, read_only=self._workflow.output_settings.dryrun)
        self._outdated = [path for path in self.plan.jobs if not shelf.is_current(Path(path))]
        self._pending = self.plan.with_dependents(self._outdated)
        if self._pending or not self.folder.is_complete(self._identity):
            self.folder.refuse_clashes()
            self._outdated += [self.report, str(self.out / "table1.md")]
        deployments = map(str, self._workflow.deployment_settings.deployment_method)
        if "conda" not in deployments:
            for job in (job for job in self._pending if job.conda):
                raise UserError(f"{job.title} needs its conda environment. Add --sdm conda.")

    def _once_told(self, inputs: list[str]) -> list[str]:
        """Snakemake cannot see what is outdated. Its graph exists once it asks for an input."""
        if self._has_told:
            return inputs
        dag, self._has_told = self._workflow.dag, True
        # Where the user forces a job, the job must not take finished cases from the shelf.
        forced = (
            output
            for output, job in self.plan.jobs.items()
            if output in dag.forcefiles or any(r.is_producer(output) for r in dag.forcerules)
        )
        names = [job.name for job in self.plan.with_dependents(forced)]
        launch = {"device": self.plan.device, "time": time.time(), "forced": names}
        os.environ[LAUNCH] = json.dumps(launch)
        if self.plan.work.exists() or self.folder.identity():
            dag.forcefiles.update(self._outdated)
        return inputs


def _print_unless_interrupted(kind: type[BaseException], *details: Any) -> None:
    if kind is not KeyboardInterrupt:
        sys.__excepthook__(kind, *details)
