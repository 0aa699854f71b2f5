"""Check that `mocobench correct` leaves still scans alone, and makes no moving one worse.

    python -m benchmarks.harm DATA_FOLDER [--cases N]

CONTRIBUTING.md says what DATA_FOLDER holds. Every scan goes through the command, with no order.
"""

import argparse
import contextlib
import io
import tempfile
from itertools import product
from pathlib import Path

import h5py
import numpy as np
import twixtools
from scipy.io import loadmat

from benchmarks.spin_echo import acquire, centred
from mocobench import cli
from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings

# Each motion's reach in degrees, and the spread of its shots' phases in radians.
MOTIONS = {"still": (0, 0), "±0.3°": (0.3, 0), "±3°": (3, 0), "±8°": (8, 0), "±3°, phase": (3, 0.3)}
SHOTS = (16, 8, 32, 256)  # The last is a plain spin echo, line by line.


def workshop(folder):
    images = np.load(folder / "raw-samples/moco-workshop/brain_slice.npz")["arr_0"]
    return centred(np.fft.fft2, np.moveaxis(images, -1, 0))


def larson(folder):
    return loadmat(folder / "raw-samples/larson/se_t1_sag_data.mat")["data"][None]


def aligned_sense(folder):
    record = loadmat(folder / "raw-samples/alignedSENSE/xGT.mat")
    return centred(np.fft.fft2, np.moveaxis(record["S"].squeeze(), -1, 0) * record["xGT"])


def flash(folder):
    path = folder / "scanner-files/twix/brain_flash.dat"
    blocks = twixtools.read_twix(str(path), parse_pmu=False, verbose=False)[-1]["mdb"]
    return np.stack([block.data for block in blocks if block.is_image_scan()], -1)


MEASURED = (workshop, flash, larson, aligned_sense)


def corrected(kspace, method="rigid"):
    """What the command makes of one slice (coil, readout, phase), and what it says that it did."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        source, target = Path(folder, "scan.h5"), Path(folder, "result.h5")
        with h5py.File(source, "w") as file:
            file["kspace"] = kspace[None].astype(np.complex64)
        cli.main(["correct", str(source), "-o", str(target), "--method", method])
        with h5py.File(target) as file:
            return file["reconstruction"][0], file["actions"].asstr()[0]


def gain(kspace, reference):
    """dB by which the command brings the head closer to `reference`, with no registration."""
    head = reference > 0.1 * reference.max()
    before, after = (corrected(kspace, method)[0] for method in ("corrupted", "rigid"))
    return 20 * np.log10(
        np.linalg.norm((before - reference)[head]) / np.linalg.norm((after - reference)[head])
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=8, help="slices in each row")
    arguments = parser.parse_args()
    for read in MEASURED:
        print(f"{read.__name__}: {corrected(read(arguments.folder))[1]}", flush=True)

    settings = DataSettings(folder=arguments.folder / "open-ms", split=(3, 1, 2), matrix=256)
    heads = dict(prepare_slices(build_catalog(settings, 0), "test", range(arguments.cases)))
    print("| Motion | Coils | Left as they were | Mean gain | Least gain |\n|" + " --- |" * 5)
    for coils, (name, motion) in product((1, 8), MOTIONS.items()):
        scans = (
            acquire(abs(head.image), head.spacing[0], seed, SHOTS[seed % 4], coils, *motion)
            for seed, head in heads.items()
        )
        gains = np.array([gain(*scan) for scan in scans])
        cells = f"{(gains == 0).sum()} of {len(gains)} | {gains.mean():.1f} | {gains.min():.1f}"
        print(f"| {name} | {coils} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
