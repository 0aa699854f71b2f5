import pandas as pd

from mocobench.config import load_settings
from mocobench.core.case import Case
from mocobench.data.slices import Slice
from tests.project import snakemake

METRICS = ["vif", "haarpsi", "psnr", "ssim"]


def test_every_method_is_scored_on_every_case(smoke):
    scores = pd.read_csv(smoke / "scores.csv")
    assert list(scores)[:8] == ["scenario", "method", "case", "subject", *METRICS]
    assert scores["method"].unique().tolist() == load_settings({}).methods
    assert len(scores) == 2 * 8 * 2
    assert scores[[*METRICS, "seconds"]].gt(0).all(axis=None)
    assert scores["ssim"].le(1).all()


def test_the_tables_hold_the_means_of_the_scores(smoke):
    psnr = pd.read_csv(smoke / "scores.csv").groupby(["scenario", "method"], sort=False)["psnr"]
    table = pd.read_csv(smoke / "table1.csv", index_col=["scenario", "method"])
    pd.testing.assert_series_equal(table["psnr_mean"], psnr.mean(), check_names=False)
    markdown, latex = ((smoke / f"table1.{ending}").read_text() for ending in ("md", "tex"))
    for mean, spread in zip(psnr.mean(), psnr.std(), strict=True):
        assert f"{mean:.2f} ± {spread:.2f}" in markdown
        assert f"{mean:.2f} " in latex
    for text in (
        "Synthetic phantom",
        "Known motion (true motion)",
        "too few",
        "F1 of flagging all",
    ):
        assert text in markdown


def test_figures_come_as_png_and_pdf(smoke):
    for name in ("median_cases", "distributions", "quality_against_time", "ranking", "motion"):
        assert (smoke / "figures" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (smoke / "figures" / f"{name}.png").stat().st_size > 10_000


def test_no_test_subject_is_trained_on(smoke):
    tested = {Case.load(path).subject for path in smoke.glob("work/simulate/*/*.h5")}
    trained = {Slice.load(path).subject for path in smoke.glob("work/prepare/*/train-*.h5")}
    assert (len(tested), len(trained), len(tested | trained)) == (2, 4, 6)


def test_a_second_run_has_nothing_to_do(smoke):
    assert "Nothing to be done" in snakemake("preset=smoke", f"out={smoke}").stderr


def test_a_mistyped_key_stops_before_any_job(tmp_path):
    run = snakemake("ntest=3", f"out={tmp_path / 'out'}")
    assert run.returncode
    assert "Did you mean 'n_test'" in run.stderr
    assert "File " not in run.stderr
    assert not (tmp_path / "out").exists()
