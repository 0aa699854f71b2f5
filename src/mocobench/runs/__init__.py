"""Output folders: what a run keeps there, and using its cases and trained models again."""
