"""The parts of `Training.fit`."""
