"""What controls, which correct nothing, show about the metrics and mean for the ranking."""

import pandas as pd

from mocobench.reporting.run import UNCORRECTED, Run

# A blur of another width can gain more than the control does, but hardly this many times as much.
MARGIN = 2


def control_gains(run: Run) -> pd.DataFrame:
    """By scenario and control. Above zero, a metric prefers it to the scan, and is fooled."""
    gains = _gains(run, _means(run))
    controls = [name for name, method in run.methods.items() if method.control]
    return gains[gains.index.isin(controls, level="method")].dropna(how="all")


def credited_means(run: Run) -> pd.DataFrame:
    """The means that rank, by scenario and contender. A gain that a blur could bring is none."""
    means = _means(run)
    gains, bars = _gains(run, means), MARGIN * control_gains(run).groupby("scenario").max()
    is_cheap = (gains > 0) & (gains <= _for_each_row(bars, means))
    return means.mask(is_cheap, _uncorrected(means))


def _means(run: Run) -> pd.DataFrame:
    return run.contenders.groupby(["scenario", "method"], sort=False)[list(run.metrics)].mean()


def _gains(run: Run, means: pd.DataFrame) -> pd.DataFrame:
    return (means - _uncorrected(means)) * [metric.sign for metric in run.metrics.values()]


def _uncorrected(means: pd.DataFrame) -> pd.DataFrame:
    rows = means[means.index.isin([UNCORRECTED], level="method")]
    return _for_each_row(rows.droplevel("method"), means)


def _for_each_row(by_scenario: pd.DataFrame, means: pd.DataFrame) -> pd.DataFrame:
    return by_scenario.reindex(means.index.get_level_values("scenario")).set_axis(means.index)
