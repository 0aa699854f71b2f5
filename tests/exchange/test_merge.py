import shutil

import pandas as pd
import pytest

from mocobench import Run
from mocobench.cli import main
from mocobench.project import PROJECT
from mocobench.reporting.run import read_csv, write_csv

DIM = "def correct(scan, *, gain=0.5):\n    return scan.image().abs() ** gain\n"
LIKE_SMOKE = {"metrics": ["psnr", "mae"], "scenarios": ["light"], "methods": ["corrupted", "dim"]}


def as_published(run, folder):
    """Its tables alone."""
    return shutil.copytree(run, folder, ignore=shutil.ignore_patterns("work", "logs", "*.html"))


def merged(*runs):
    main(["merge", *map(str, runs), "-o", "both"])
    return Run("both")


def test_one_method_joins_published_rows(smoke, project):
    project.add_method("dim", DIM)
    project.run(**LIKE_SMOKE)
    own, theirs = Run("out").rows_of("dim"), Run(smoke)
    run = merged(as_published(smoke, "theirs"), "out")
    shutil.rmtree("out")

    assert list(run.methods) == [*theirs.methods, "dim"]
    assert list(run.metrics) == ["psnr", "mae"]
    for method, rows in {"ddo_in": theirs.rows_of("ddo_in"), "dim": own}.items():
        columns = ["case_id", "psnr", "seconds", "commit"]
        assert run.rows_of(method)[columns].values.tolist() == rows[columns].values.tolist()
    assert run.result("dim", "light", "test-0000").image is not None
    table = (run.folder / "table1.md").read_text()
    assert "2 of 2 cases skipped: no merged run had it" in table
    assert "gave dim." in " ".join(table.split())
    assert "no picture" in (run.folder / "report.html").read_text()


def test_a_row_that_differs_is_kept_beside_its_namesake(project):
    project.add_method("dim", DIM)
    project.run(**LIKE_SMOKE, out="a")
    changed = {"parameters": {"dim": {"gain": 2}}, "scenarios": ["light", "heavy"]}
    project.run(**LIKE_SMOKE | changed, out="b")
    run = merged("a", "b")
    assert list(run.methods) == ["corrupted", "dim", "dim (run 2)"]
    finished = run.complete.groupby("method", sort=False)["scenario"].nunique()
    assert list(finished) == [2, 1, 2]
    assert "dim (run 2): gain=2" in " ".join((run.folder / "table1.md").read_text().split())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "different cases: seed is 0 and 1"),
        ({"n_test": 1}, "different cases: n_test is 2 and 1"),
        ({"motion": {"light": {"rotation": 5}}}, "motion.light.rotation is 10.0 and 5.0"),
        ({"scoring": {"protocol": "masked"}}, "scored differently: scoring.protocol"),
    ],
)
def test_runs_on_other_cases_are_refused(smoke, project, change, cause):
    project.run(**change)
    with pytest.raises(SystemExit, match=cause):
        merged(smoke, "out")
    assert not (project.folder / "both").exists()


@pytest.mark.parametrize("has_identities", [True, False])
def test_the_uncorrected_scans_must_score_alike(smoke, project, has_identities):
    path = as_published(smoke, project.folder / "theirs") / "scores.csv"
    scores = read_csv(path).drop(columns=[] if has_identities else ["case_id"])
    write_csv(scores.assign(psnr=scores["psnr"] + 0.5), path)
    with pytest.raises(SystemExit, match="uncorrected scans different scores"):
        merged("theirs", smoke)


def test_the_reference_runs_join_with_no_scan_at_hand(project):
    references = [PROJECT / "results/reference" / name for name in ("open-ms", "open-ms-rigid")]
    run = merged(*references)
    expected = Run(references[0]).rows_of("ddo_in")["psnr"]
    pd.testing.assert_series_equal(run.rows_of("ddo_in")["psnr"], expected, check_index=False)
    assert set(run.methods) >= set(Run(references[1]).methods)
    assert run.scores["case_id"].notna().all()
