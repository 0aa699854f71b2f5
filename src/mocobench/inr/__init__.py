"""Coordinate networks on hash grids, and the fit that IM-MoCo and DDO-IN share."""

from mocobench.inr.fitting import InrSettings, fit_inr, mean_square

__all__ = ["InrSettings", "fit_inr", "mean_square"]
