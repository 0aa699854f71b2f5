"""Which differences between methods are more than chance."""

import pandas as pd

from mocobench.evaluation.statistics import ALPHA, COLUMNS, compare_pairs
from mocobench.reporting.controls import credited_means
from mocobench.reporting.run import Run


def all_comparisons(run: Run) -> pd.DataFrame:
    """Every pair of contenders, in each scenario and on each metric of the table."""
    tables = [
        compare_pairs(
            rows.pivot(index=["subject", "case"], columns="method", values=metric.name).dropna(),
            metric.higher_is_better,
        ).assign(scenario=scenario, metric=metric.name)
        for scenario, rows in run.contenders.groupby("scenario", sort=False)
        for metric in run.table_metrics
        if rows[metric.name].notna().any()
    ]
    columns = ["scenario", "metric", *COLUMNS]
    return pd.concat(tables)[columns] if tables else pd.DataFrame(columns=columns)


def significant_leaders(run: Run, comparisons: pd.DataFrame) -> set[tuple[str, str, str]]:
    """(scenario, metric, method) where the best method beats each of the others."""
    leaders, credited = set(), credited_means(run)
    for (scenario, metric), pairs in comparisons.groupby(["scenario", "metric"]):
        best = pairs["first"].iloc[0]
        own = pairs[pairs["first"] == best]
        # The test is two-sided, and one outlier can give the best mean to the usual loser.
        leads = (own["p_holm"] < ALPHA) & (own["win_rate"] > 0.5)
        ranked = run.metrics[metric].sign * credited.loc[scenario, metric]
        is_credited = ranked[best] > ranked.drop(best).max()
        if leads.all() and is_credited and scenario not in run.undecided:
            leaders.add((scenario, metric, best))
    return leaders
