"""`mocobench debug RUN METHOD`: step through a method on one case of a run."""

import pdb
import sys
import traceback
from bdb import BdbQuit
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from mocobench.devices import resolve_device
from mocobench.errors import Skip, UserError
from mocobench.reporting.run import Run


def main(run: Path, method: str, scenario: str | None, case: str | None, device: str) -> None:
    replay = Run(run).replay(method, scenario, case, resolve_device(device))
    declaration = replay.method.declaration
    weights = ", with the weights that the run trained" * declaration.is_trained
    print(f"{replay.scenario} {replay.name}: running {declaration.path} as it is now{weights}.")
    try:
        with _stopping_in_correct(declaration.path):
            result = replay.correct()
    except BdbQuit:
        return
    except Skip as reason:
        print(f"It skips this case: {reason}.")
    except UserError:
        raise
    except Exception as error:
        traceback.print_exc()
        pdb.post_mortem(error.__traceback__)
        raise UserError(f"{method} failed on {replay.scenario} {replay.name}.") from None
    else:
        print(f"It finished, and {replay.difference(result) or 'gave the stored result'}.")


@contextmanager
def _stopping_in_correct(path: Path) -> Iterator[None]:
    """A breakpoint would need tracing from the start, which makes imports crawl."""
    debugger, tracer = pdb.Pdb(nosigint=True), sys.gettrace()

    def watch(frame: FrameType, event: str, _: object) -> None:
        code = frame.f_code
        if event == "call" and code.co_qualname == "correct" and code.co_filename == str(path):
            sys.setprofile(None)
            debugger.set_trace(frame)

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)
        sys.settrace(tracer)
