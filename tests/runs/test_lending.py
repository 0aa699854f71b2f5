"""Trained weights go only to code that makes of them what the run did."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from mocobench import Run, UserError, correct
from mocobench.cli import main
from tests.scan_files import heads, write_fastmri

LAST_LINE = "return model(scan).clamp_min(0)"
CASE = ("heavy", "test-0000")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (LAST_LINE, "return 0 * model(scan)", "differs from the stored one by 100 %"),
        (LAST_LINE, "return scan.image()", "differs from the stored one"),
        (
            "images + self.unet(images)",
            "images + self.unet(images.sqrt())",
            "differs from the stored one",
        ),
        (LAST_LINE, "return model(scan, 1)", "stops with TypeError"),
        ("UNet(1, 1, channels,", "UNet(1, 1, 2 * channels,", "weights do not fit.*size mismatch"),
        ("poolings: int = 6", "depth: int = 6", "Unknown parameter of unet 'poolings'"),
    ],
)
def test_edited_code_is_refused_even_unchecked(old, new, cause, edit, released):
    path = edit("unet", old, new)
    write_fastmri("scan.h5", heads())
    options = ["--method", "unet", "--run", str(released), "--unchecked"]
    with pytest.raises(SystemExit, match=cause) as refusal:
        main(["correct", "scan.h5", "-o", "out.h5", *options])
    assert str(path) in str(refusal.value)
    assert "run the benchmark again" in str(refusal.value)
    assert not Path("out.h5").exists()
    with pytest.raises(UserError, match=cause):
        Run(released).model("unet")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LAST_LINE, "return model(scan).clamp_min(0) * (1 + 3e-6 * torch.randn(scan.shape))"),
        ("learning_rate: float = 3e-4", "rate: float = 1"),
        ("channels: int = 32", "channels: int = 8"),
    ],
)
def test_rounding_and_edits_that_change_no_result_pass(old, new, edit, released):
    edit("unet", old, new)
    scan = Run(released).case(*CASE).scan
    assert correct(scan, "unet", run=released).action == "changed by U-Net"


def test_a_copy_of_the_earlier_file_can_be_named(edit, released):
    earlier = edit("unet", "U-Net trained", "network trained").parent.rename("old") / "unet.py"
    edit("unet", LAST_LINE, "return 0 * model(scan)")
    scan = Run(released).case(*CASE).scan
    assert correct(scan, earlier, run=released).action == "changed by U-Net"


def test_only_the_mask_of_a_detector_counts(copy):
    run = Run(copy)
    stored = run.result("detector", *CASE)
    stored.mask[0] ^= True
    replace(stored, image=2 * stored.image).save(run.result_path("detector", *CASE))
    assert not run.model("detector").training


def test_a_detector_that_finds_other_lines_is_refused(copy):
    run = Run(copy)
    stored = run.result("detector", *CASE)
    replace(stored, mask=np.roll(stored.mask, 1)).save(run.result_path("detector", *CASE))
    with pytest.raises(UserError, match=r"detector\.py is not the code.*mask differs"):
        correct(run.case(*CASE).scan, "af", run=run)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("work/train/unet*", "the network of unet, is missing"),
        ("work/correct/unet*/*", "holds no case of heavy with a result of unet"),
        ("work/simulate/*/*", "holds no case of heavy"),
    ],
)
def test_missing_files_are_refused(pattern, message, copy):
    next(copy.glob(pattern)).unlink()
    with pytest.raises(UserError, match=message):
        Run(copy).model("unet")


def test_a_run_cannot_name_a_file_to_execute(copy):
    (copy / "own.py").write_text("open('ran', 'w').close()\ndef correct(scan): ...")
    record = copy / "run.json"
    record.write_text(record.read_text().replace('"method": "unet"', '"method": "run/own.py"'))
    with pytest.raises(UserError, match=r"Unknown method 'run/own\.py'"):
        correct(Run(copy).case(*CASE).scan, "unet", run=copy)
    assert not Path("ran").exists()
