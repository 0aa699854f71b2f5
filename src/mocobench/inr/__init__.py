"""Coordinate networks on hash grids, and the fit that IM-MoCo and DDO-IN share."""
