"""Child processes for tasks, so that one that crashes or hangs takes nothing else with it."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

import psutil
from pebble import ProcessExpired, ProcessPool

from mocobench.core.facts import Present
from mocobench.errors import UserError
from mocobench.plugins.usage import RECORDER
from mocobench.workflow import SCRIPTS, console


@dataclass(frozen=True)
class Task:
    """One call of a script's `run`, which writes `draft`."""

    rule: str
    title: str
    draft: Path
    arguments: dict[str, Any]


def run_tasks(
    tasks: list[Task], workers: int, limit: float | None, log: Path, present: Present, work: Path
) -> Iterator[dict[str, str | None] | str]:
    """For each task in turn, the facts that it used, or what went wrong."""
    context = multiprocessing.get_context("fork")
    with ProcessPool(workers, 0, _start, (log, present, work), context) as pool:
        try:
            for outcome in [pool.schedule(_attempt, [task], timeout=limit) for task in tasks]:
                try:
                    yield outcome.result()
                except TimeoutError:
                    yield f"It ran past its limit of {limit:g} s, which is set under resources."
                except ProcessExpired:
                    yield "Its process died. It may have crashed, or run out of memory."
        finally:
            pool.stop()


def _start(log: Path, present: Present, work: Path) -> None:
    console.divert_output(log)
    RECORDER.install(present, [work, log.parents[1]])
    signal.signal(signal.SIGTERM, _die)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die(*_: object) -> None:
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    os._exit(1)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _die()


def _attempt(task: Task) -> dict[str, str | None] | str:
    console.topic, started = f"{task.rule} {task.title}", time.perf_counter()
    print(f"--- {console.topic}", flush=True)
    is_first = not _script.cache_info().currsize
    try:
        _script(task.rule)(task.draft, **task.arguments)
        if (seconds := time.perf_counter() - started) > 10:
            console.progress(f"done in {seconds:.0f} s")
        return RECORDER.facts()
    except UserError as error:
        print(error)
        return str(error)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"
    finally:
        # What the first case loaded may serve the others from memory.
        RECORDER.start_afresh(keep=is_first)
        sys.stdout.flush()
        sys.stderr.flush()


@cache
def _script(rule: str) -> Callable[..., None]:
    path = SCRIPTS / f"{rule}.py"
    RECORDER.note("file", path)
    module = ModuleType(f"mocobench_script_{rule}")
    gc.disable()  # Searching libraries' objects for garbage would only slow their loading.
    SourceFileLoader(module.__name__, str(path)).exec_module(module)
    gc.freeze()
    gc.enable()
    return module.run
