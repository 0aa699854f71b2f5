import json

import h5py
import numpy as np
import pandas as pd
import pytest

from mocobench import Run, UserError, correct
from mocobench.cli import main
from mocobench.core.facts import content

METRICS = ["vif", "haarpsi", "psnr", "ssim", "nrmse"]
BLIND = {"kspace", "image", "shots", "echoes", "order_known", "spacing"}
PEEKING = """
import numpy, torch

def network():
    return torch.nn.Linear(1, 1)

def train(model, training):
    numpy.save("seen", training.pair(1).scan.kspace.numpy())

def correct(scan, model):
    return scan.image()
"""


def put(path, image):
    with h5py.File(path, "w") as file:
        file["reconstruction"] = image


def answer(folder, change=lambda image: image):
    """As another lab would, with NumPy alone: the uncorrected image, in place of each case."""
    for path in folder.glob("*/*.h5"):
        with h5py.File(path) as file:
            kspace = np.fft.ifftshift(file["kspace"][0])
        put(path, change(np.fft.fftshift(np.fft.ifft2(kspace, norm="ortho"))))


def as_matlab_saves(image):
    return np.rec.fromarrays([image.real, image.imag], names="real,imag")[..., None]


def refusal(*words):
    with pytest.raises(SystemExit) as stop:
        main(words)
    return str(stop.value)


def test_exported_cases_hold_only_what_a_scanner_gives(out, exported):
    run, paths = Run(out), sorted(exported.rglob("*.h5"))
    assert len(paths) == len(run.scenarios) * len(run.cases)
    for path in paths:
        case = run.case(path.parent.name, path.stem)
        with h5py.File(path) as file:
            assert (set(file), set(file.attrs)) == (BLIND, {"format_version"})
            np.testing.assert_array_equal(file["kspace"], case.scan.kspace)
        assert not any(x.encode() in path.read_bytes() for x in (case.subject, case.identity))
    assert "not an empty folder" in refusal("export", "out", "-o", "cases")


def test_training_pairs_are_those_that_networks_learn_from(project):
    project.add_method("peek", PEEKING)
    project.run(methods=["peek"])
    main(["export", "out", "-o", "cases", "--training", "2"])
    with h5py.File("cases/light/training/train-0001.h5") as file:
        assert set(file) == BLIND | {"reference", "poses", "mask"}
        np.testing.assert_array_equal(file["kspace"], np.load("seen.npy"))
    answer(project.folder / "cases")
    main(["import", "out", "cases", "--name", "theirs"])


@pytest.mark.parametrize("form", [abs, as_matlab_saves])
def test_an_imported_row_is_scored_like_any_other_but_has_no_time(out, exported, form):
    before = Run(out).scores
    answer(exported, form)
    main(["import", "out", "cases", "--name", "Lab B"])
    run = Run(out)
    theirs, ours = run.rows_of("Lab B"), run.rows_of("corrupted")
    np.testing.assert_allclose(theirs[METRICS], ours[METRICS], rtol=1e-4)
    assert theirs[["seconds", "peak_memory_mb", "hardware", "commit"]].isna().all(axis=None)
    assert list(theirs["case_id"]) == list(ours["case_id"])
    others = run.scores[run.scores["method"] != "Lab B"].reset_index(drop=True)
    pd.testing.assert_frame_equal(others, before)
    for name in ("table1.md", "table1.tex", "report.html"):
        assert "Lab B (imported)" in (out / name).read_text()
    with pytest.raises(UserError, match="corrected elsewhere"):
        correct(run.case("light", "test-0000").scan, "Lab B", run=run)


def test_every_fault_is_named_at_once_and_nothing_changes(out, exported):
    answer(exported)
    (exported / "light/test-0000.h5").rename(exported / "light/test-0007.h5")
    put(exported / "light/test-0001.h5", np.ones((96, 95)))
    put(exported / "heavy/test-0000.h5", np.full((96, 96), np.nan))
    (exported / "heavy/test-0001.h5").write_text("MATLAB 5.0 MAT-file")
    before = content(out)
    assert refusal("import", "out", "cases", "--name", "theirs").splitlines()[1:] == [
        "  heavy/test-0000.h5 holds NaN or infinity.",
        "  heavy/test-0001.h5 is not HDF5, or is cut short. From MATLAB, save with -v7.3.",
        "  light/test-0000.h5 is missing.",
        "  light/test-0001.h5 has shape (96, 95), where its `image` has (96, 96).",
        "  light/test-0007.h5 is no case of this run. Remove it.",
    ]
    assert content(out) == before


@pytest.mark.parametrize(
    ("slip", "cause"),
    [(np.transpose, "transposed"), (np.flip, "rotated by 180°"), (np.fft.fftshift, "shifted")],
)
def test_a_slip_of_axes_does_not_pass_for_a_poor_method(out, exported, slip, cause):
    run = Run(out)
    for path in exported.glob("*/*.h5"):
        put(path, slip(run.case(path.parent.name, path.stem).reference.abs().numpy()))
    assert refusal("import", "out", "cases", "--name", "theirs").count(f"looks {cause}") == 4


def test_another_scale_is_refused_where_it_would_count(project):
    project.run(scoring={"protocol": "masked"})
    main(["export", "out", "-o", "cases"])
    answer(project.folder / "cases", lambda image: image / 96)
    assert "is 0.0104 times as bright" in refusal("import", "out", "cases", "--name", "theirs")


@pytest.mark.parametrize("name", ["unet", "detector", "../up", "=1+1", ""])
def test_a_name_must_be_free_and_plain(out, name):
    assert "--name" in refusal("import", "out", "cases", "--name", name)


def test_a_row_joins_later_runs_but_only_on_its_own_cases(project):
    project.run()
    main(["export", "out", "-o", "cases"])
    answer(project.folder / "cases")
    main(["import", "out", "cases", "--name", "theirs"])
    assert "--force" in refusal("import", "out", "cases", "--name", "theirs")
    main(["import", "out", "cases", "--name", "theirs", "--force"])
    main(["clean", "out"])

    project.run(metrics=["nrmse"], n_test=3)
    scores = project.scores().loc["light"]
    np.testing.assert_allclose(scores.nrmse["theirs"][:2], scores.nrmse["corrupted"][:2], 1e-4)
    assert list(scores.status["theirs"]) == ["ok", "ok", "skipped"]
    project.run(seed=1)
    assert set(project.scores().loc["light"].status["theirs"]) == {"skipped"}


@pytest.mark.parametrize("field", ["cases", "folder"])
def test_a_run_from_elsewhere_cannot_point_outside_its_folder(out, field):
    record = json.loads((out / "run.json").read_text())
    if field == "cases":
        record["cases"][0] = "../../test-0000"
    else:
        record["scenarios"][0]["cases"] = "../private"
    (out / "run.json").write_text(json.dumps(record))
    assert "run.json is damaged" in refusal("export", "out", "-o", "cases")
