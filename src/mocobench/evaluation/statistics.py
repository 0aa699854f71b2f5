"""Paired comparisons. Slices of one subject are not independent, so the subject is the unit."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.multitest import multipletests

ALPHA = 0.05
# With fewer, not even a win on every subject reaches ALPHA in a two-sided Wilcoxon test.
FEWEST_SUBJECTS = 6
RESAMPLES = 2000
COLUMNS = ["first", "second", "difference", "low", "high", "win_rate", "p", "p_holm", "subjects"]


def compare_pairs(values: pd.DataFrame, higher_is_better: bool = True) -> pd.DataFrame:
    """Compare every two columns of `values`, whose rows are cases with a `subject` index level.

    `first` is the one with the better mean. Holm's correction runs over all the pairs.
    """
    sign = 1 if higher_is_better else -1
    ranked = (sign * values.mean()).sort_values(ascending=False, kind="stable").index
    if not (pairs := list(combinations(ranked, 2))):
        return pd.DataFrame(columns=COLUMNS)
    differences = pd.concat([values[a] - values[b] for a, b in pairs], axis=1, ignore_index=True)
    table = pd.DataFrame(pairs, columns=COLUMNS[:2]).join(summarise(differences))
    table["win_rate"] = ((np.sign(sign * differences) + 1) / 2).mean()
    table["p_holm"] = (
        table["p"] if table["p"].isna().any() else multipletests(table["p"], method="holm")[1]
    )
    return table[COLUMNS]


def summarise(differences: pd.DataFrame) -> pd.DataFrame:
    """For each column: the mean, its 95 % bootstrap interval and Wilcoxon's p, by subject."""
    by_subject = differences.groupby(level="subject")
    sums, counts = by_subject.sum().to_numpy(), by_subject.size().to_numpy()
    table = pd.DataFrame({"difference": differences.mean(), "subjects": len(counts)})
    if len(counts) < FEWEST_SUBJECTS:
        return table.assign(low=np.nan, high=np.nan, p=np.nan)

    def mean_of(drawn: np.ndarray, axis: int) -> np.ndarray:
        return sums.T[:, drawn].sum(axis) / counts[drawn].sum(axis)

    subjects = (np.arange(len(counts)),)
    interval = stats.bootstrap(
        subjects, mean_of, n_resamples=RESAMPLES, batch=200, method="percentile", rng=0
    ).confidence_interval
    p = [stats.wilcoxon(means).pvalue if means.any() else 1.0 for means in sums.T / counts]
    return table.assign(low=interval.low, high=interval.high, p=p)


def subjects_needed(methods: int) -> int:
    """The fewest subjects with which any pair among so many methods can be significant."""
    pairs = max(1, methods * (methods - 1) // 2)
    return int(np.log2(2 * pairs / ALPHA)) + 1
