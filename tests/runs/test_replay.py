"""A case of a run can be run again, in a debugger."""

import bdb
import re
import subprocess
import sys

import numpy as np
import pytest
import torch

from mocobench import Run, UserError
from mocobench.core.stored_result import StoredResult
from tests.project import MOCOBENCH

LAST_LINE = "return model(scan).clamp_min(0)"
FRAGILE = """import torch
def correct(scan, mask, level=0.1):
    noise = level * torch.rand(scan.shape)
    assert scan.image().abs().sum() != {total}, "that one"
    return scan.image() + noise * mask
"""


def debug(*arguments, typed):
    command = [*MOCOBENCH, "debug", *map(str, arguments)]
    return subprocess.run(command, input=typed, capture_output=True, text=True)


def test_every_method_gives_its_stored_result_again(smoke):
    run = Run(smoke)
    for method in [*run.methods, "detector"]:
        replay = run.replay(method, "heavy", "test-0001")
        again = StoredResult.of(replay.correct())
        np.testing.assert_array_equal(again.image, replay.stored.image, method)
        np.testing.assert_array_equal(again.mask, replay.stored.mask, method)


def test_a_failed_case_is_found_and_runs_with_the_edited_code(project):
    project.run(n_test=2)
    total = float(Run(project.out).case("light", "test-0001").scan.image().abs().sum())
    path = project.add_method("fragile", FRAGILE.format(total=total))
    project.run(n_test=2, methods=["fragile"], fails=True)
    run = Run(project.out)

    first = run.replay("fragile", case="test-0000")
    assert torch.equal(first.mask, first.case.mask)
    assert np.array_equal(first.correct().image.abs(), first.stored.image)

    session = debug(project.out, "fragile", typed="p level\ncontinue\np noise.shape\nquit\n")
    assert session.stdout.startswith(f"light test-0001: running {path} as it is now.")
    assert re.search(r"-> noise = .*\(Pdb\) 0\.1\n.*-> assert .*Size\(\[96", session.stdout, re.S)
    assert session.stderr.endswith("fragile failed on light test-0001.\n")

    path.write_text(FRAGILE.format(total=0).replace("level=0.1", "level=0, extra=1"))
    mended = run.replay("fragile")
    assert mended.name == "test-0001"
    assert torch.equal(mended.correct().image, mended.case.scan.image())


def test_the_command_stops_with_the_trained_model_and_quits_quietly(released):
    session = debug(released, "unet", typed="p type(model).__name__\nquit\n")
    assert "-> if mirrors:\n(Pdb) 'Denoiser'" in session.stdout
    assert (session.returncode, session.stderr) == (0, "")


def test_edited_code_runs_with_the_old_weights_and_its_breakpoint(edit, released, monkeypatch):
    edit("unet", LAST_LINE, "breakpoint()\n    return 2 * model(scan).clamp_min(0)")
    stops = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: stops.append(sys._getframe(1).f_locals))
    replay = Run(released).replay("unet")
    assert replay.difference(replay.correct()).endswith("differs from the stored one by 100 %")
    ((scan, model),) = [(each["scan"], each["model"]) for each in stops]
    assert torch.equal(model(scan), replay.model(replay.case.scan))


def test_a_debuggers_breakpoint_in_the_file_is_hit(edit, released):
    path, stops = edit("unet", LAST_LINE, f"{LAST_LINE}  # Here."), []

    class Debugger(bdb.Bdb):
        def user_line(self, frame):
            stops.append((frame.f_code.co_name, frame.f_code.co_filename))
            self.set_continue()

    debugger, replay = Debugger(), Run(released).replay("unet")
    debugger.set_break(str(path), len(path.read_text(encoding="utf-8").splitlines()))
    try:
        debugger.runcall(replay.correct)
    finally:
        debugger.clear_all_breaks()
    assert stops[-1] == ("correct", str(path))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["unt"], "Did you mean 'unet'"),
        (["unet", "light"], "Unknown scenario 'light'. Valid: heavy"),
        (["unet", "heavy", "0"], "Unknown case '0'. Valid: test-0000"),
    ],
)
def test_a_wrong_name_is_named(names, message, released):
    with pytest.raises(UserError, match=message):
        Run(released).replay(*names)
