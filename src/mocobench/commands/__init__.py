"""What each command of `mocobench` does."""
