"""`rigid` against `known_motion` on the independent simulator's spin echoes, with no order given.

    python -m benchmarks.spin_echoes DATA_FOLDER [--cases N]

CONTRIBUTING.md says what DATA_FOLDER holds. Every scan has echo decay, correlated noise, shot
phases of 0.3 rad, 8 to 32 shots and four lasting moves. Scores are unregistered PSNR in the head.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from benchmarks import measured
from benchmarks.spin_echo import acquire, psnr
from mocobench import Scan, correct
from mocobench.rigid import with_poses

SHOTS, REACHES, SHOT_PHASE = (16, 8, 32, 12, 24), (3, 10), 0.3


def sources(folder, count):
    """By title: for each case, a head, its pixel size and its coils."""
    heads = measured.open_ms(folder, count)
    workshop, flash = (measured.separate(x(folder)) for x in (measured.workshop, measured.flash))
    aligned = measured.aligned_sense_parts(folder)
    return {
        "open-ms, 8 coils": [(head, pixel, 8) for head, pixel in heads],
        "open-ms, 1 coil": [(head, pixel, 1) for head, pixel in heads],
        "moco-workshop, its 7 coils": [(workshop[0], 1.0, workshop[1])] * count,
        "brain_flash, its 16 coils": [(flash[0], 2.0, flash[1])] * count,
        "alignedSENSE, its 32 coils": [(aligned[0], 1.8, aligned[1])] * count,
    }


def scores(head, pixel, coils, seed, reach):
    recording = acquire(head, pixel, seed, SHOTS[seed % len(SHOTS)], coils, reach, SHOT_PHASE)
    scan = Scan.from_kspace(recording.kspace, (pixel, pixel))
    truth = (torch.from_numpy(part).float() for part in (recording.poses, recording.phases))
    images = scan.image(), correct(scan).image, with_poses(scan, *truth)
    return [psnr(image.abs().numpy(), recording.reference) for image in images]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=10, help="in each row")
    arguments = parser.parse_args()
    print("| Data | Moves within | corrupted | rigid | known_motion | Least gain |")
    print("|" + " --- |" * 6)
    for title, cases in sources(arguments.folder, arguments.cases).items():
        for reach in REACHES:
            rows = np.array([scores(*case, seed, reach) for seed, case in enumerate(cases)])
            cells = [*rows.mean(0), (rows[:, 1] - rows[:, 0]).min()]
            print(f"| {title} | ±{reach}° |", *(f"{cell:.1f} |" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
