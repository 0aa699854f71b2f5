import subprocess
import sys
from pathlib import Path

import h5py
import nibabel
import numpy as np
import pytest
import torch

from mocobench import Run
from mocobench.cli import main
from mocobench.commands.run import translate
from tests.helpers import phantom_case, psnr, relative_error
from tests.scan_files import heads, receive, write_dicom, write_fastmri, write_kspace, write_nifti
from tests.scanner_files import spin_echo, write_mrd

SCALE = 3e-5
TURNING = """
import torch
from mocobench import Result

def correct(scan):
    return Result(2 * scan.image(), scan.shots[:, None] * torch.tensor([1.0, 0.5, -0.2]))
"""


def correct(source, *options):
    main(["correct", str(source), "-o", "result.h5", *map(str, options)])
    with h5py.File("result.h5") as file:
        return torch.from_numpy(file["reconstruction"][()])


def test_the_default_needs_no_run_and_keeps_the_scale(project):
    case = phantom_case(matrix=96, resampling="exact")
    write_kspace("scan.h5", SCALE * case.scan.kspace[None].numpy(), spacing=case.scan.spacing)
    (image,) = correct("scan.h5", "--picture", "both.png") / SCALE
    assert psnr(image, case.reference) > psnr(case.scan.image(), case.reference) + 5
    assert Path("both.png").stat().st_size > 10_000


def test_a_result_holds_the_motion_and_says_where_its_order_came_from(project, capsys):
    Path("turning.py").write_text(TURNING)
    kspace = receive(heads(0, 3), 2, (64, 64))
    kspace[2] = 0
    write_mrd("scan.mrd", spin_echo(kspace, 8), (64, 64), patient="Doe^Jane")
    correct("scan.mrd", "--method", "turning.py", "--picture", "both.pdf")
    assert "Order of the lines: 8 shots, as the file records." in capsys.readouterr().err
    shots = np.arange(64) % 8
    with h5py.File("result.h5") as file:
        assert file.attrs["order_source"] == "file"
        np.testing.assert_array_equal(file["shots"], [shots] * 3)
        np.testing.assert_array_equal(file["poses"][..., 0], [shots, shots, [np.nan] * 64])
    assert all(b"Doe" not in Path(name).read_bytes() for name in ("result.h5", "both.pdf"))


def test_a_derived_series_is_replaced_only_by_force(project):
    write_dicom("series", heads())
    Path("out").mkdir()
    command = ["correct", "series", "-o", "out", "--method", "corrupted"]
    main(command)
    with pytest.raises(SystemExit, match="--force"):
        main(command)
    main([*command, "--force", "--picture", "both.png"])
    assert len(list(Path("out").iterdir())) == 4


def test_it_loads_no_library_that_the_scan_does_not_need(project):
    with h5py.File("scan.h5", "w") as file:
        file["kspace"] = receive(heads(0, 1), 2, (64, 64))
    code = (
        "import sys; from mocobench.cli import main;"
        "main('correct scan.h5 -o out.h5 --method corrupted'.split()); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"ismrmrd", "matplotlib", "nibabel", "pandas", "pydicom", "twixtools"} & {*loaded}


def test_a_result_lines_up_with_fastmris_own_image(project):
    with h5py.File(write_fastmri("scan.h5", heads(0, 2, (70, 51)))) as file:
        expected = file["reconstruction_rss"][()]
    assert relative_error(correct("scan.h5", "--method", "corrupted"), expected) < 0.02


@pytest.mark.parametrize("method", ["unet", "af", "ddo_in"])
def test_a_run_lends_its_models_and_settings_to_another_size(method, smoke, project):
    write_fastmri("scan.h5", heads(0, 1, (70, 51)))
    images = correct("scan.h5", "--method", method, "--run", smoke, "--unchecked")
    assert images.shape == (1, 70, 51)
    assert 1e-5 < images.max() < 1e-3


@pytest.mark.parametrize("scenario", ["light", "heavy"])
def test_it_gives_what_the_run_gave_for_the_same_scan(scenario, smoke, project):
    run = Run(smoke)
    write_kspace("scan.h5", run.case(scenario, "test-0000").scan.kspace[None].numpy())
    options = ["--run", smoke, "--scenario", scenario, "--unchecked"]
    (image,) = correct("scan.h5", "--method", "unet", *options)
    assert relative_error(image, run.result("unet", scenario, "test-0000").image) < 1e-5


def test_a_nifti_comes_back_in_its_own_geometry(smoke, project):
    source = nibabel.load(write_nifti("scan.nii", 900 * heads(), (0.7, 1.1), axes="ASL"))
    main(
        [
            "correct",
            "scan.nii",
            "-o",
            "out.nii.gz",
            "--method",
            "unet",
            "--run",
            str(smoke),
            "--unchecked",
        ]
    )
    result = nibabel.load("out.nii.gz")
    assert np.array_equal(result.affine, source.affine)
    assert relative_error(result.get_fdata(), source.get_fdata()) < 0.05


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("scan.nii -o out.h5", "rigid needs raw k-space"),
        ("scan.h5 -o ./scan.h5 --force", "is the input"),
        ("scan.h5 -o scan.nii", "exists.*--force"),
        ("scan.h5 -o out.txt", r"ends in \.h5"),
        ("scan.h5 -o out.h5 --method unet", "needs a trained network"),
        ("scan.h5 -o out.h5 --method known_motion", "needs the true motion"),
        ("scan.h5 -o out.h5 --method rigd", "Did you mean 'rigid'"),
        ("scan.h5 -o out.h5 --run nowhere", r"run\.json is missing"),
        ("scan.h5 -o out", "DICOM from DICOM"),
        ("scan.h5 -o out.h5 --shots 0", "whole number"),
        ("none.h5 -o out.h5", "does not exist"),
    ],
)
def test_what_it_refuses_leaves_every_file_as_it_was(arguments, message, project):
    files = [write_fastmri("scan.h5", heads()), write_nifti("scan.nii", heads())]
    before = {path: path.read_bytes() for path in files}
    with pytest.raises(SystemExit, match=message):
        main(["correct", *arguments.split()])
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_run_parts_settings_from_snakemakes_options():
    words = translate(["preset=smoke", "-n", "data=my scans", "--", "--resources", "gpu=2"])
    assert words[4:] == [
        "-n",
        "--resources",
        "gpu=2",
        "--cores",
        "all",
        "--config",
        "preset=smoke",
        "data=my scans",
    ]
