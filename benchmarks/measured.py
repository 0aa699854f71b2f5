"""The measured, still scans that CONTRIBUTING.md lists."""

import numpy as np
import twixtools
from scipy import ndimage
from scipy.io import loadmat

from benchmarks.spin_echo import centred
from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings


def open_ms(folder, count, matrix=256):
    """The magnitudes of test subjects' slices, each with its pixel size."""
    settings = DataSettings(folder=folder / "open-ms", split=(3, 1, 2), matrix=matrix)
    slices = dict(prepare_slices(build_catalog(settings, 0), "test", range(count)))
    return [(abs(slices[index].image), slices[index].spacing[0]) for index in range(count)]


def workshop(folder):
    images = np.load(folder / "raw-samples/moco-workshop/brain_slice.npz")["arr_0"]
    return centred(np.fft.fft2, np.moveaxis(images, -1, 0))


def larson(folder):
    return loadmat(folder / "raw-samples/larson/se_t1_sag_data.mat")["data"][None]


def aligned_sense(folder):
    image, maps = aligned_sense_parts(folder)
    return centred(np.fft.fft2, maps * image)


def flash(folder):
    path = folder / "scanner-files/twix/brain_flash.dat"
    blocks = twixtools.read_twix(str(path), parse_pmu=False, verbose=False)[-1]["mdb"]
    return np.stack([block.data for block in blocks if block.is_image_scan()], -1)


MEASURED = (workshop, flash, larson, aligned_sense)
"""Each gives k-space (coil, readout, phase)."""


def aligned_sense_parts(folder):
    """A complex image, and coil maps whose shading stays put when the head moves."""
    record = loadmat(folder / "raw-samples/alignedSENSE/xGT.mat")
    maps = np.moveaxis(record["S"].squeeze(), -1, 0)
    return record["xGT"], maps / np.linalg.norm(maps, axis=0)[abs(record["xGT"]) > 0].mean()


def separate(kspace):
    """A complex image with its measured phase, and smooth maps that reach beyond the head."""
    images = centred(np.fft.ifft2, kspace)
    strongest = np.linalg.svd(images.reshape(len(images), -1), full_matrices=False)[2][0]
    width = (0, *[min(images.shape[1:]) / 40] * 2)
    maps = ndimage.gaussian_filter(images * strongest.reshape(images.shape[1:]).conj(), width)
    maps /= np.linalg.norm(maps, axis=0)
    return (maps.conj() * images).sum(0), maps
