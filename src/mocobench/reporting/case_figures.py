"""Figures of single cases."""

import textwrap

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec

from mocobench.core.stored_result import StoredResult
from mocobench.reporting.case_arrays import CaseArrays
from mocobench.reporting.correction_figure import POSE_LABELS
from mocobench.reporting.run import Run
from mocobench.reporting.style import (
    RESIDUAL_COLOURS,
    RESIDUAL_RANGE,
    add_legend,
    colours,
    panels,
    residual,
)

PANEL_INCHES, TITLE_LETTERS = 1.5, 22


def results_of(run: Run, scenario: str, case: str) -> dict[str, StoredResult]:
    """Those that were scored, and that lie here."""
    scored = run.scores.query("scenario == @scenario and case == @case and status == 'ok'")
    paths = {method: run.result_path(method, scenario, case) for method in scored["method"]}
    return {method: StoredResult.load(path) for method, path in paths.items() if path.exists()}


def median_cases(run: Run, scenarios: list[str]) -> Figure:
    """The median case under every method, above its error on one scale (the paper's Fig. 2)."""
    columns, rows, metric = len(run.scored) + 1, 2 * len(scenarios), run.main_metric
    figure = Figure((PANEL_INCHES * columns, PANEL_INCHES * rows + 0.3))
    grid = GridSpec(rows, columns, figure, 0, 0, 1, rows / (rows + 0.2), wspace=0.02, hspace=0.02)
    scores = run.scores.set_index(["scenario", "case", "method"])[metric.name]
    for block, scenario in enumerate(scenarios):
        case = run.median_case(scenario)
        reference = CaseArrays.load(run.case_path(scenario, case)).reference
        results = results_of(run, scenario, case)
        shown: list[tuple[str, np.ndarray | None, str]] = [
            ("Reference", reference, f"{scenario}, {case}")
        ]
        for method in run.scored:
            score = scores[scenario, case, method]
            label = "no result" if np.isnan(score) else f"{metric.heading} {metric.show(score)}"
            label += "" if method in results or np.isnan(score) else "\nno picture"
            shown.append((run.title(method), results.get(method, StoredResult()).image, label))
        for column, (title, image, label) in enumerate(shown):
            top, bottom = (figure.add_subplot(grid[2 * block + n, column]) for n in (0, 1))
            top.set_title("" if block else textwrap.fill(title, TITLE_LETTERS), fontsize=8, pad=2)
            top.imshow(
                0 * reference if image is None else image, "gray", vmin=0, vmax=reference.max()
            )
            top.text(0.03, 0.03, label, color="white", fontsize=7, transform=top.transAxes)
            if column and image is not None:
                bottom.imshow(
                    residual(image, reference), RESIDUAL_COLOURS, vmin=0, vmax=RESIDUAL_RANGE
                )
            if not column:
                scale = ScalarMappable(Normalize(0, 100 * RESIDUAL_RANGE), RESIDUAL_COLOURS)
                bar = bottom.inset_axes((0.8, 0.1, 0.08, 0.8))
                figure.colorbar(scale, bar, label="Error (% of peak)", ticklocation="left")
            top.set_axis_off()
            bottom.set_axis_off()
    return figure


def motion(run: Run) -> Figure | None:
    """The true motion (grey band) and the methods' estimates, in each scenario's median case."""
    cases = {}
    for scenario in run.with_cases:
        case = run.median_case(scenario)
        truth = CaseArrays.load(run.case_path(scenario, case))
        results = results_of(run, scenario, case)
        poses = {
            m: r.poses
            for m, r in results.items()
            if r.poses is not None and m not in run.given_truth
        }
        if poses and truth.poses is not None and truth.poses.any():
            cases[scenario] = truth.shots, truth.poses, poses
    if not cases:
        return None
    figure, axes = panels(3 * len(cases), 3, (3.6, 1.6))
    for row, (scenario, (shots, true_poses, poses)) in enumerate(cases.items()):
        lines = np.flatnonzero(shots >= 0)
        lines = lines[np.argsort(shots[lines], kind="stable")]
        for part, axis in enumerate(axes[3 * row : 3 * row + 3]):
            axis.plot(true_poses[lines, part], color="0.8", lw=4, drawstyle="steps-mid")
            for method, estimate in poses.items():
                axis.plot(
                    estimate[lines, part], color=colours(run)[method], lw=1, drawstyle="steps-mid"
                )
            axis.set_title("" if row else POSE_LABELS[part])
            axis.set_ylabel("" if part else scenario)
            axis.set_xlabel("Lines, in the order acquired" if row == len(cases) - 1 else "")
    add_legend(figure, run, {method for *_, poses in cases.values() for method in poses})
    return figure
