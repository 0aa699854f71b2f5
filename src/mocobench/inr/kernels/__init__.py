"""The hash grids and perceptrons, compiled for CPUs and GPUs."""
