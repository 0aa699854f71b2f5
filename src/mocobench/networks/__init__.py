"""Coordinate networks, the U-Net and the line detector."""
