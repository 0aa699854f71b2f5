"""Metrics, scoring protocols and statistics."""
