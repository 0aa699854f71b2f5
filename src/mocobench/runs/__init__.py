"""Finished runs: what they recorded, and using their cases and trained models again."""
