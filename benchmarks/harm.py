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

from benchmarks.measured import MEASURED, open_ms
from benchmarks.spin_echo import acquire, psnr
from mocobench import cli

# Each motion's reach in degrees, and the spread of its shots' phases in radians.
MOTIONS = {"still": (0, 0), "±0.3°": (0.3, 0), "±3°": (3, 0), "±8°": (8, 0), "±3°, phase": (3, 0.3)}
SHOTS = (16, 8, 32, 256)  # The last is a plain spin echo, line by line.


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
    before, after = (corrected(kspace, method)[0] for method in ("corrupted", "rigid"))
    return psnr(after, reference) - psnr(before, reference)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=8, help="slices in each row")
    arguments = parser.parse_args()
    for read in MEASURED:
        print(f"{read.__name__}: {corrected(read(arguments.folder))[1]}", flush=True)

    heads = open_ms(arguments.folder, arguments.cases)
    print("| Motion | Coils | Left as they were | Mean gain | Least gain |\n|" + " --- |" * 5)
    for coils, (name, motion) in product((1, 8), MOTIONS.items()):
        scans = (
            acquire(*head, seed, SHOTS[seed % 4], coils, *motion) for seed, head in enumerate(heads)
        )
        gains = np.array([gain(*scan[:2]) for scan in scans])
        cells = f"{(gains == 0).sum()} of {len(gains)} | {gains.mean():.1f} | {gains.min():.1f}"
        print(f"| {name} | {coils} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
