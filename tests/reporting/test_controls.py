"""A blur must not climb the ranking, on made-up runs."""

import pytest
from scipy import stats

from mocobench.reporting import score_figures, tables
from mocobench.reporting.comparisons import all_comparisons
from mocobench.reporting.controls import credited_means
from mocobench.reporting.markdown import to_markdown
from mocobench.reporting.metric_checks import metric_checks
from tests.reporting.made_up import made_up


def run_with(**gains):
    def mark_control(record):
        record["methods"][1]["control"] = True

    run = made_up(mark_control, methods=["corrupted", *gains], scenarios="real")
    scores = run.scores
    scores["psnr"] = 20 + scores["method"].map(gains).fillna(0) * (1 + scores["case"] / 999)
    return run


def marks(run):
    rows = tables.table_1(run, all_comparisons(run)).rows
    cells = {row.cells[1].text: row.cells[2] for row in rows}
    return {name: "*" * c.bold + c.text.lstrip("0123456789. ±") for name, c in cells.items()}


def test_neither_the_control_nor_a_slightly_better_blur_wins():
    run = run_with(blur=0.4, af=0.6)
    assert marks(run) == {"Corrupted": "*", "Blur (control)": "‡", "AF": ""}
    assert credited_means(run)["psnr"].tolist() == [20, 20, 20]
    assert "is fooled: PSNR in real" in " ".join(tables.table_1(run, all_comparisons(run)).notes)
    assert {text.get_text() for text in score_figures.ranking(run).axes[0].texts} == {"2"}


def test_a_gain_beyond_a_blurs_counts():
    assert marks(run_with(blur=0.4, af=1)) == {"Corrupted": "", "Blur (control)": "‡", "AF": "*†"}


def test_any_gain_counts_on_a_metric_that_is_not_fooled():
    run = run_with(blur=-0.4, af=0.1)
    assert marks(run) == {"Corrupted": "", "Blur (control)": "", "AF": "*†"}
    assert "fooled: none in real" in " ".join(tables.table_1(run, all_comparisons(run)).notes)


@pytest.mark.parametrize("needs_reference", [True, False])
def test_metrics_are_checked_against_still_scans_and_readers_scan_by_scan(needs_reference):
    run = run_with(blur=0.4)
    scores, number = run.scores, run.scores["case"] // 2
    values, ratings = [5, 3, 4, 1, 2, 0], [1, 2, 2, 3, 1, 3]
    scores["slice"] = "scan" + number.astype(str) + "-" + scores["case"].astype(str)
    scores["still"] = "still" + (number // 2).astype(str)
    scores["psnr"] = number.map(values.__getitem__) + scores["case"] % 2 * 0.2 - 0.1
    scores["rating"], scores["rating_of_still"] = number.map(ratings.__getitem__), 1
    if not needs_reference:
        scores["psnr_of_still"] = 3.05
        values, ratings = values + [3.05] * 3, ratings + [1] * 3
    (table,) = metric_checks(run)
    counts = ["–", "–"] if needs_reference else ["4 of 6", "7 of 12"]
    rho = f"{-stats.spearmanr(values, ratings).statistic:+.2f} ({len(values)} scans)"
    assert [cell.text for cell in table.rows[0].cells[2:]] == [*counts, rho]
    assert "Spearman" in to_markdown(table)
