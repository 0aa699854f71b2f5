"""A child process for tasks, so that one that crashes or hangs takes nothing else with it."""

import multiprocessing
import os
import sys
import threading
import traceback
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import psutil

from mocobench.errors import UserError
from mocobench.workflow import console
from mocobench.workflow.tasks import Task


class Worker:
    def __init__(self, log: Path) -> None:
        self._log = log
        self._pool: ProcessPoolExecutor | None = None

    def run(self, rule: str, task: Task, time_limit: float | None) -> str | None:
        """Carry out a task, and say what went wrong, if anything did."""
        self._pool = self._pool or ProcessPoolExecutor(
            1, multiprocessing.get_context("fork"), _start, (self._log,)
        )
        outcome = self._pool.submit(_attempt, rule, task)
        if wait([outcome], time_limit).not_done:
            self.stop()
            return f"It ran past its limit of {time_limit:g} s, which is set under resources."
        try:
            return outcome.result()
        except BrokenProcessPool:
            self.stop()
            return "Its process died. It may have crashed, or run out of memory."

    def stop(self) -> None:
        _kill_descendants()
        if self._pool:
            self._pool.shutdown()
        self._pool = None


def _kill_descendants() -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _start(log: Path) -> None:
    console.divert_output(log)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _kill_descendants()
        os._exit(1)


def _attempt(rule: str, task: Task) -> str | None:
    print(f"--- {rule} {task.title}", flush=True)
    console.topic = f"{rule} {task.title}"
    try:
        import_module(f"mocobench.workflow.stages.{rule}").run(Path(task.output), **task.arguments)
    except UserError as error:
        print(error)
        return str(error)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return None
