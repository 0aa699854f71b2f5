"""An output folder that a release wrote opens whole. Never write it again."""

import h5py
import pytest

from mocobench import Run, UserError, correct, score
from mocobench.cli import main
from mocobench.core.store import read_record, write_record
from mocobench.reporting.outputs import write_outputs
from tests.helpers import relative_error
from tests.scan_files import write_kspace

CASE = ("heavy", "test-0000")


def test_its_cases_and_results_give_its_scores(released):
    run = Run(released)
    assert (list(run.methods), run.cases) == (["corrupted", "unet", "af"], ["test-0000"])
    for row in run.scores.to_dict("records"):
        scores = score(run.result(row["method"], *CASE).image, run.case(*CASE).reference)
        assert scores == pytest.approx({name: row[name] for name in scores}, rel=1e-4)


def test_its_weights_give_its_results(released):
    run = Run(released)
    scan = run.case(*CASE).scan
    image = run.model("unet")(scan).clamp_min(0)
    assert relative_error(image, run.result("unet", *CASE).image) < 1e-5
    assert run.model("detector")([scan]).shape == (1, 82, 82)
    image = correct(scan, "af", run=run).image.abs()
    assert relative_error(image, run.result("af", *CASE).image) < 1e-3


@pytest.mark.parametrize(("method", "tolerance"), [("unet", 1e-5), ("af", 1e-3)])
def test_the_command_borrows_its_models(method, tolerance, released, project):
    run = Run(released)
    scan = run.case(*CASE).scan
    write_kspace("scan.h5", scan.kspace[None].numpy(), spacing=scan.spacing)
    options = ["--method", method, "--run", str(released), "--unchecked"]
    main(["correct", "scan.h5", "-o", "out.h5", *options])
    with h5py.File("out.h5") as file:
        image = file["reconstruction"][0]
    assert relative_error(image, run.result(method, *CASE).image) < tolerance


def test_it_compares_with_a_run_of_today(released, smoke, capsys):
    main(["compare", str(released), str(smoke)])
    settings, scores = capsys.readouterr().out.split("## Scores")
    assert "| dataset.matrix " in settings
    assert "–" not in settings
    assert scores.count("| heavy ") == 3


def test_a_report_needs_no_true_motion(copy, tmp_path):
    run = Run(copy)
    case = read_record(run.case_path(*CASE))
    del case["mask"], case["motion_poses"]
    write_record(run.case_path(*CASE), case)
    truths = "^(corrupted_lines|centre_distance|line_.*|.*_error)$"
    run.scores, run.detector_scores = (
        table.drop(columns=table.filter(regex=truths))
        for table in (run.scores, run.detector_scores)
    )
    write_outputs(run, tmp_path)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "heavy: the truly corrupted lines are unknown" in report
    assert '"corrupted": [], ' in report
    assert not (tmp_path / "figures" / "motion.png").exists()


def test_a_record_may_gain_fields_but_not_lose_them(copy):
    record = copy / "run.json"
    text = record.read_text(encoding="utf-8")
    record.write_text(text.replace('"date":', '"news": 1, "date":'), encoding="utf-8")
    assert Run(copy).settings.preset == "smoke"
    record.write_text(text.replace('"family":', '"kin":'), encoding="utf-8")
    with pytest.raises(UserError, match=r"run\.json is damaged \(scenarios\.0\.family: Field"):
        Run(copy)
