"""One module per rule. Each `run` makes one stored file."""
