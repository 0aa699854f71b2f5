"""Planning a run and carrying out its jobs. Planning never imports torch."""
