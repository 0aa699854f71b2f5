"""Write a run's tables, figures and report."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from mocobench.core.files import atomic, write_text
from mocobench.reporting import case_figures, score_figures, style, tables
from mocobench.reporting.comparisons import all_comparisons
from mocobench.reporting.curves import training_curves
from mocobench.reporting.latex import to_latex
from mocobench.reporting.markdown import to_markdown
from mocobench.reporting.metric_checks import metric_checks
from mocobench.reporting.page import render_page
from mocobench.reporting.run import Run, write_csv

PLOTS = (
    score_figures.distributions,
    score_figures.quality_against_time,
    score_figures.ranking,
    score_figures.severity,
    case_figures.motion,
    training_curves,
)


def write_outputs(run: Run, target: Path) -> None:
    comparisons = all_comparisons(run)
    main = [tables.table_1(run, comparisons)]
    main += metric_checks(run)
    if run.settings.compare_with_paper:
        main.append(tables.against_paper(run))
    write_csv(comparisons, target / "comparisons.csv")
    numbers = tables.summary(run).reset_index()
    numbers.loc[0, "notes"] = " ".join(main[0].notes)
    write_csv(numbers, target / "table1.csv")
    write_text(target / "table1.md", "\n".join(map(to_markdown, main)))
    write_text(target / "table1.tex", to_latex(main))
    write_text(
        target / "report.html",
        render_page(run, main, comparisons, _save_figures(run, target / "figures")),
    )


def _save_figures(run: Run, folder: Path) -> dict[Path, str]:
    """Save each as PNG and PDF, and return their captions by PNG file."""
    captions = {}
    with matplotlib.rc_context(style.RC), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        for name, figure, caption in _figures(run):
            captions[folder / f"{name}.png"] = caption or ""
            for ending in ("png", "pdf"):
                with atomic(folder / f"{name}.{ending}") as scratch:
                    figure.savefig(scratch, dpi=150 if ending == "png" else 220)
                figure.set_layout_engine("none")  # Laying out takes half the time, so do it once.
    return captions


def _figures(run: Run) -> Iterator[tuple[str, Figure, str | None]]:
    scenarios = run.with_cases
    for page, start in enumerate(range(0, len(scenarios), 3), 1):
        figure = case_figures.median_cases(run, scenarios[start : start + 3])
        name = "median_cases" if page == 1 else f"median_cases_{page}"
        yield name, figure, case_figures.median_cases.__doc__
    for plot in PLOTS:
        if drawn := plot(run):
            yield plot.__name__, drawn, plot.__doc__
