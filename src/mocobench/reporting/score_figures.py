"""Figures of scores. Each function gives None when the run has nothing to show in it."""

import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from mocobench.reporting.controls import credited_means
from mocobench.reporting.run import Run
from mocobench.reporting.style import add_legend, colours, look, panels


def distributions(run: Run) -> Figure | None:
    """Each method's scores over the cases: the median, the quartiles and the full range."""
    if run.complete.empty:
        return None
    metrics, boxes = run.table_metrics, len(run.scenarios) * len(run.scored)
    wide = boxes > 24
    figure, axes = panels(len(metrics), 1 if wide else 2, (11 if wide else 5, 2.6))
    for axis, metric in zip(axes, metrics, strict=True):
        for position, (_, rows) in enumerate(run.complete.groupby("scenario", sort=False)):
            step = 0.85 / len(run.scored)
            for method, values in rows.groupby("method")[metric.name]:
                x = position + step * (run.scored.index(method) - (len(run.scored) - 1) / 2)
                low, q1, median, q3, high = (values * metric.scale).quantile(
                    [0, 0.25, 0.5, 0.75, 1]
                )
                axis.vlines(
                    [x, x], [low, q1], [high, q3], colours(run)[method], lw=[1, 3 if wide else 7]
                )
                axis.plot(x, median, mfc="white", ms=4, **look(run, method))
        shown = run.complete["scenario"].unique()
        axis.set_xticks(range(len(shown)), shown, rotation=30 * (len(shown) > 8))
        axis.set_ylabel(metric.heading)
        axis.grid(axis="y", alpha=0.3)
    add_legend(figure, run, run.complete["method"].unique())
    return figure


def quality_against_time(run: Run) -> Figure | None:
    """Mean score against mean seconds per case."""
    if (timed := run.complete.dropna(subset="seconds")).empty:
        return None
    metric, scenarios = run.main_metric, timed.groupby("scenario", sort=False)
    figure, axes = panels(len(scenarios), 4, (3.2, 2.6))
    for axis, (scenario, rows) in zip(axes, scenarios, strict=True):
        for method, means in rows.groupby("method")[["seconds", metric.name]].mean().iterrows():
            axis.plot(means["seconds"], means[metric.name] * metric.scale, **look(run, method))
        axis.set(title=scenario, xscale="log", xlabel="Seconds per case", ylabel=metric.heading)
        axis.xaxis.set(
            major_formatter=FuncFormatter(lambda x, _: f"{x:g}"), minor_formatter=NullFormatter()
        )
        axis.grid(alpha=0.3)
    add_legend(figure, run, timed["method"].unique())
    return figure


def ranking(run: Run) -> Figure | None:
    """Ranks where a method finished, 1 being best. Ties share; a gain like a blur's is none."""
    if run.contenders["method"].nunique() < 2:
        return None
    means = credited_means(run)
    signs = [metric.sign for metric in run.metrics.values()]
    ranks = (means * signs).groupby("scenario").rank(ascending=False)
    methods = [name for name in run.methods if name in ranks.index.get_level_values("method")]
    by_scenario = ranks[run.main_metric.name].unstack("scenario").reindex(methods)
    by_metric = (
        ranks.groupby("method")
        .mean()
        .reindex(methods)
        .dropna(axis=1, how="all")
        .rename(columns=lambda m: run.metrics[m].title)
    )
    tables = {f"By scenario, on {run.main_metric.title}": by_scenario, "By metric": by_metric}
    widths = [max(3, table.shape[1]) for table in tables.values()]
    figure = Figure((2 + 0.45 * sum(widths), 1.6 + 0.3 * len(methods)), layout="constrained")
    axes = figure.subplots(1, 2, sharey=True, width_ratios=widths)
    for axis, (title, table) in zip(axes, tables.items(), strict=True):
        labels = {"xticklabels": True, "yticklabels": list(map(run.title, methods))}
        sns.heatmap(
            table,
            vmin=1,
            vmax=len(methods),
            cmap="cividis_r",
            annot=True,
            cbar=False,
            ax=axis,
            **labels,
        )
        axis.set(title=title, xlabel="", ylabel="")
        axis.tick_params(axis="x", rotation=90)
        axis.tick_params(axis="y", rotation=0)
    return figure


def severity(run: Run) -> Figure | None:
    """Mean score against the amplitude of the motion, with one standard deviation."""
    scenarios = run.scenarios
    rows = run.complete.assign(
        family=run.complete["scenario"].map(lambda name: scenarios[name].family),
        scale=run.complete["scenario"].map(lambda name: scenarios[name].settings.scales[0]),
    )
    rows = rows[rows.family != rows["scenario"]]
    if rows.empty:
        return None
    metric, families = run.main_metric, rows.groupby("family", sort=False)
    figure, axes = panels(len(families), 3, (4, 3.2))
    for axis, (family, members) in zip(axes, families, strict=True):
        for method, cases in members.groupby("method"):
            curve = (
                cases.groupby("scale")[metric.name].agg(["mean", "std"]).fillna(0) * metric.scale
            )
            style = look(run, method)
            axis.errorbar(curve.index, curve["mean"], curve["std"], elinewidth=0.6, **style)
        settings = scenarios[members["scenario"].iloc[0]].settings
        unit = (
            "its trace"
            if settings.trace
            else f"±{settings.rotation:g}° and ±{settings.translation:g} mm"
        )
        axis.set(title=family, xlabel=f"Amplitude, in multiples of {unit}", ylabel=metric.heading)
        axis.grid(alpha=0.3)
    add_legend(figure, run, rows["method"].unique())
    return figure
