"""Scans, motion, cases and results, and how they are stored."""
