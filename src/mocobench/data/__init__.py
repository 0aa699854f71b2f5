"""Scans on disk, the phantom, splits and prepared slices."""
