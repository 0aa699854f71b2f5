"""Stands for your own program: it reads one HDF5 file and writes another."""

import sys

import h5py
import numpy as np

strength, source, target = sys.argv[1:]
with h5py.File(source) as file:
    image = np.abs(file["image"])  # There are also kspace, coil_maps, shots and spacing.
neighbours = (np.roll(image, 1, axis=1) + np.roll(image, -1, axis=1)) / 2
with h5py.File(target, "w") as file:
    file["reconstruction"] = image + float(strength) * (neighbours - image)
