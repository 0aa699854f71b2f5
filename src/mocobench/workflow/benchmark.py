"""All that the Snakefile needs: the planned jobs, and what to do before and after them."""

import logging
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any

from mocobench.config import load_settings
from mocobench.devices import resolve_device
from mocobench.errors import UserError
from mocobench.workflow.output_folder import OutputFolder
from mocobench.workflow.plan import Plan, make_plan
from mocobench.workflow.tasks import Job, failure_path

# Snakemake's notes on its own workings, and on a failed job that goes on to explain itself.
CHATTER = re.compile(
    "Select jobs|Execute \\d|Finished job|Using shell|Assuming unrestricted|Rules claiming"
    "|Conda environments|RuleException:.*mocobench.workflow job.*(exit status (1|130)\\.|SIGINT)",
    re.DOTALL,
)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Snakemake would print a traceback under any other exception."""
    try:
        yield
    except UserError as error:
        sys.exit(f"mocobench: {error}")


class Benchmark:
    @plain_errors()
    def __init__(self, config: Mapping[str, Any], on_node: bool) -> None:
        """A cluster node reads the Snakefile again for each job, and must not plan again."""
        logging.getLogger("snakemake.logging").addFilter(_is_news)
        sys.excepthook = _print_unless_interrupted
        self.settings = load_settings(config)
        self.folder = OutputFolder(self.settings.out)
        self.plan = Plan({}, "") if on_node else make_plan(self.settings, self.folder.work)
        if on_node:
            return
        *_, report = self.plan.jobs.values()
        if report.pending() or not self.folder.is_complete(self.plan.identity):
            self.folder.refuse_clashes()
        if any(Path(stamp).parent.exists() for stamp in self.plan.jobs) and self.folder.try_lock():
            self._reopen_unfinished_jobs()

    def stamp(self, rule: str, name: str = "{job}") -> str:
        return f"{self.folder.work}/jobs/{rule}/{name}.done"

    def ask(self, rule: str, attribute: str) -> Callable[[Any], Any]:
        """A function of a rule's wildcards that gives an attribute of the job that they name."""

        def answer(wildcards: Any) -> Any:
            stamp = self.stamp(rule, wildcards.job)
            return attrgetter(attribute)(self.plan.jobs.get(stamp) or Job.load(stamp))

        return answer

    @plain_errors()
    def start(self, cores: int, on_cluster: bool) -> None:
        # A cluster's GPUs can be neither tried nor timed from here.
        has_device = self.settings.device != "cuda" or not on_cluster
        if has_device:
            resolve_device(self.settings.device)
        if not self.folder.try_lock():
            raise UserError(
                f"Another run is using {self.folder.path}. Wait for it, or set out=ANOTHER_FOLDER."
            )
        if self.folder.identity() not in (None, self.plan.identity):
            earlier = self.folder.set_aside()
            _say(f"Settings, data or code changed. The earlier tables are in {earlier}")
        for job in self.plan.jobs.values():
            failure_path(job.stamp).unlink(missing_ok=True)
            job.save()
        if self.settings.resources.estimate and has_device:
            stamps = [job.stamp for job in self.plan.jobs.values() if job.pending()]
            command = [sys.executable, "-P", "-m", "mocobench.workflow", "estimate", str(cores)]
            subprocess.run(command, input="\n".join(stamps), text=True)

    def finish(self) -> None:
        """Print the table, then whatever went wrong."""
        table = self.folder.path / "table1.md"
        if self.folder.identity() == self.plan.identity and table.exists():
            print(
                f"\n{table.read_text(encoding='utf-8')}\nReport: {table.with_name('report.html')}"
            )
        failures = filter(Path.exists, map(failure_path, self.plan.jobs))
        for message in dict.fromkeys(path.read_text(encoding="utf-8") for path in failures):
            _say(f"\n{message}\n")

    def _reopen_unfinished_jobs(self) -> None:
        """Drop the stamp of each job with a failed or deleted output, so that it runs again."""
        for job in self.plan.jobs.values():
            if job.batch.rule == "report" and not self.folder.is_complete(self.plan.identity):
                Path(job.tasks[0].output).unlink(missing_ok=True)
            if job.pending():
                Path(job.stamp).unlink(missing_ok=True)


def _print_unless_interrupted(kind: type[BaseException], *details: Any) -> None:
    if kind is not KeyboardInterrupt:
        sys.__excepthook__(kind, *details)


def _is_news(record: logging.LogRecord) -> bool:
    return not CHATTER.match(str(record.msg))


def _say(message: str) -> None:
    print(message, file=sys.stderr)
