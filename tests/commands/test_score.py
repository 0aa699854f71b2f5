from pathlib import Path

import pandas as pd
import pytest

from mocobench.cli import main
from tests.pair_files import SPACING, ghosted, head, write_scan
from tests.scan_files import receive, write_dicom, write_fastmri
from tests.scanner_files import spin_echo, write_mrd

POSE = {"degrees": (4, 0, 0), "mm": (0, 6, -2)}


@pytest.fixture
def score(project, capsys):
    def run(image, still, *options):
        capsys.readouterr()
        main(["score", str(image), "--reference", str(still), *options])
        lines = capsys.readouterr().out.splitlines()
        return {name: float(value) for name, value in map(str.split, lines)}

    return run


def test_a_pose_costs_nothing_and_ghosts_do(score):
    write_dicom("still", head(0), spacing=SPACING[1:])
    sharp = score(write_scan("sharp.nii", 9 * head(0, **POSE), axes="RSA"), "still", "-o", "a.csv")
    blurred = score(write_scan("ghosts.nii", ghosted(0, **POSE)), "still")
    assert list(sharp) == ["vif", "haarpsi", "psnr", "ssim", "edge_strength"]
    assert sharp["psnr"] > 40 > 30 > blurred["psnr"]
    slices = pd.read_csv("a.csv")
    assert slices["slice"].tolist() == list(range(8))
    assert slices["psnr"].mean() == pytest.approx(sharp["psnr"], abs=1e-4)


@pytest.mark.parametrize("kind", ["fastmri", "mrd"])
@pytest.mark.parametrize("ending", [".h5", ".nii"])
def test_what_correct_wrote_is_scored_against_raw_data(score, kind, ending):
    for name, images in {"still.h5": head(0), "moved.h5": head(0, **POSE)}.items():
        if kind == "mrd":
            write_mrd(name, spin_echo(receive(images, 4, (192, 96)), 4), (192, 96), (96, 96))
        else:
            write_fastmri(name, images, spacing=SPACING[1:])
    main(["correct", "moved.h5", "--method", "corrupted", "-o", f"result{ending}"])
    of_result, of_raw = (
        score(x, "still.h5", "--metrics", "mae") for x in (f"result{ending}", "moved.h5")
    )
    assert of_result == pytest.approx(of_raw, abs=1e-3)
    assert of_result["mae"] < 0.03


def test_faults_are_named_and_no_file_is_replaced(score):
    still = write_scan("still.nii", head(0))
    Path("mine.csv").write_text("mine")
    for arguments, message in {
        ("absent.nii", still): "absent.nii does not exist",
        (still, still, "--metrics", "psrn"): "Did you mean 'psnr'",
        (still, still, "-o", "mine.csv"): "mine.csv exists",
    }.items():
        with pytest.raises(SystemExit, match=message):
            score(*arguments)
    assert Path("mine.csv").read_text() == "mine"
