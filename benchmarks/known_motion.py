"""Reconstruction with the true motion, on one core: `known_motion` against BART and MRpro.

    apt-get install bart && pip install '.[benchmark]'
    python -m benchmarks.known_motion DATA_FOLDER [--reach DEGREES] [--case N]

DATA_FOLDER holds `open-ms/`. All get one spin echo with its true poses and phases, and the coil
maps estimated from it. The rivals read a still head along turned lines, which beats resampling it
in both time and PSNR. They are tuned on that very scan: each row has the fastest of its settings
that come within 0.1 dB of its best. Times include building operators, but not estimating the maps,
nor preparing a rival's trajectory and files.
"""

import argparse
import importlib
import shutil
import subprocess
import tempfile
from functools import partial, reduce
from itertools import product
from operator import add
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from mrpro.algorithms.optimizers import cg
from mrpro.data import KTrajectory
from mrpro.operators import IdentityOp, NonUniformFastFourierOp, SensitivityOp
from torch.nn import functional

from benchmarks.common import alone, seconds
from benchmarks.measured import open_ms
from benchmarks.spin_echo import acquire
from mocobench import Motion, Scan
from mocobench.data.head import head_mask
from mocobench.plugins.discovery import find_method
from mocobench.plugins.method import Method

MATRIX, COILS, SHOTS, SHOT_PHASE = 256, 8, 16, 0.3
AXIS = torch.arange(MATRIX) - MATRIX // 2
# Places in the image and in k-space are complex: along readout, plus i times along phase.
GRID = AXIS[:, None] + 1j * AXIS
AS_GOOD_DB = 0.1
REPEATS = 3


class Part(NamedTuple):
    """Lines that share their coil maps."""

    kspace: torch.Tensor
    """(coil, readout, line), with shifts and shot phases undone."""
    trajectory: torch.Tensor
    """(readout, line)."""
    maps: torch.Tensor


def spin_echo(folder, case, reach):
    head, pixel = open_ms(folder, case + 1, MATRIX)[case]
    scan = acquire(head, pixel, case, SHOTS, COILS, reach, SHOT_PHASE)
    poses, phases, reference = (
        torch.from_numpy(part).float() for part in (scan.poses, scan.phases, scan.reference)
    )
    shots = torch.arange(MATRIX) % SHOTS
    return (
        Scan(torch.from_numpy(scan.kspace), shots, (pixel, pixel)),
        Motion(poses, phases=phases),
        reference,
    )


def split_by_pose(scan, truth):
    """One part for each distinct pose, with the maps as the head sees them from there."""
    poses, which = truth.poses.unique(dim=0, return_inverse=True)
    planes = torch.stack([scan.coil_maps.real, scan.coil_maps.imag])
    for number, (angle, down, across) in enumerate(poses):
        turn, shift = torch.exp(1j * angle.deg2rad()), (down + 1j * across) / scan.spacing[0]
        places = torch.view_as_real(turn * GRID + shift).flip(-1) + MATRIX // 2
        grid = (2 * places / (MATRIX - 1) - 1).expand(2, -1, -1, -1)
        maps = torch.complex(*functional.grid_sample(planes, grid, "bilinear", "border", True))
        ramp = 2 * torch.pi / MATRIX * (GRID * shift.conj()).real - truth.phases
        lines = which == number
        yield Part((scan.kspace * torch.exp(1j * ramp))[..., lines], GRID[:, lines] / turn, maps)


def joined(parts, maps):
    kspaces, trajectories, _ = zip(*parts, strict=True)
    return Part(torch.cat(kspaces, -1), torch.cat(trajectories, -1), maps)


def bart_solver(parts, folder):
    """Each part has virtual coils of its own, which a pattern blinds to the other parts' lines."""
    whole = joined(parts, torch.cat([part.maps for part in parts]))
    pattern = torch.block_diag(*(torch.ones(1, part.kspace.shape[-1]) for part in parts))
    pattern = pattern[:, None].expand(-1, MATRIX, -1)
    if len(parts) > 1:
        pattern = pattern.repeat_interleave(COILS, 0)
    turned = whole.trajectory
    files = {
        "kspace": (whole.kspace.repeat(len(parts), 1, 1) * pattern).movedim(0, -1)[None],
        "pattern": pattern.movedim(0, -1)[None],
        "maps": whole.maps.movedim(0, -1)[:, :, None],
        "trajectory": torch.stack([turned.real, turned.imag, 0 * turned.real]),
    }
    folder.mkdir()
    for name, array in files.items():
        (folder / f"{name}.hdr").write_text(f"# Dimensions\n{' '.join(map(str, array.shape))}\n")
        array.numpy().astype(np.complex64).T.tofile(folder / f"{name}.cfl")

    def solve(iterations, l2=0.0, wavelets=0.0, step=1.0):
        prior = f"-R W:3:0:{wavelets} -s {step}" if wavelets else f"-r {l2}"
        command = f"bart pics -w 1 -i {iterations} {prior} -t trajectory -p pattern kspace maps out"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
        image = np.fromfile(folder / "out.cfl", np.complex64).reshape(MATRIX, MATRIX).T
        return (1 + l2) * torch.from_numpy(image)  # The penalty dims the image by that much.

    return solve


def loosen_mrpro():
    """Its NUFFT's tolerance, 1e-6, is no argument. It is slow, and past single precision here."""
    module = importlib.import_module(NonUniformFastFourierOp.__module__)
    for name in ("finufft_type1", "finufft_type2"):
        setattr(module, name, partial(getattr(module, name), eps=1e-3))


def mrpro_solve(parts, iterations, l2, toeplitz):
    normals, target, shape = [], 0, (MATRIX, MATRIX)
    for kspace, turned, maps in parts:
        axes = torch.zeros(1, 1), turned.real, turned.imag
        trajectory = KTrajectory(*(axis[None, None, None] for axis in axes))
        fourier = NonUniformFastFourierOp(("y", "x"), shape, shape, trajectory, oversampling=1.25)
        coils = SensitivityOp(maps[None, :, None])
        normals.append(coils.H @ (fourier.gram if toeplitz else fourier.H @ fourier) @ coils)
        target += (fourier @ coils).H(kspace[None, :, None])[0]
    normal = reduce(add, normals) + l2 * IdentityOp()
    (image,) = cg(normal, target, initial_value=target, max_iterations=iterations, tolerance=0)
    return (1 + l2) * image.squeeze()


def rivals(scan, truth, folder):
    """By title: a solver, and the values to try for each of its settings."""
    by_pose = list(split_by_pose(scan, truth))
    as_one = [joined(by_pose, scan.coil_maps)]
    bart = bart_solver(as_one, folder / "one")
    early = {"iterations": (3, 5, 7, 10, 15), "l2": (0, 0.02)}
    either = early | {"toeplitz": (False, True)}
    return {
        "BART, 30 iterations": (bart, {"iterations": (30,), "l2": (0.02, 0.05)}),
        "BART, stopped early": (bart, early),
        "BART, wavelets": (
            bart,
            {"iterations": (10, 15, 30), "wavelets": (0.002, 0.004), "step": (0.25, 0.35)},
        ),
        "BART, maps for each pose": (bart_solver(by_pose, folder / "each"), {"iterations": (7,)}),
        "MRpro": (partial(mrpro_solve, as_one), either),
        "MRpro, maps for each pose": (partial(mrpro_solve, by_pose), either),
    }


def tuned(solve, grid, psnr):
    """The seconds, PSNR and settings of the fastest trial that is as good as the best."""

    def trial(settings):
        images = []
        return seconds(lambda: images.append(solve(**settings))), psnr(images[0]), settings

    trials = [trial(dict(zip(grid, values, strict=True))) for values in product(*grid.values())]
    best = np.nanmax([decibels for _, decibels, _ in trials])
    time, decibels, settings = min(
        (each for each in trials if each[1] >= best - AS_GOOD_DB), key=lambda each: each[0]
    )
    return min(time, seconds(partial(solve, **settings), REPEATS - 1)), decibels, settings


def compare(folder, case, reach):
    scan, truth, reference = spin_echo(folder, case, reach)
    head = head_mask(reference)

    def psnr(image):
        error = (image.abs() - reference)[head].square().mean() / reference.max() ** 2
        return -10 * float(error.log10())

    print(f"Uncorrected: {psnr(scan.image()):.1f} dB\n")
    print("| | Seconds | Times ours | PSNR (dB) | Settings |\n|" + " --- |" * 5)

    def known_motion(**settings):
        method = Method(find_method("known_motion"), settings, "cpu")
        results, times = zip(
            *(method.timed(scan, 0, truth=truth) for _ in range(REPEATS)), strict=True
        )
        return min(times), psnr(results[0].image), settings

    default = known_motion()
    ours = default[0]

    def show(title, time, decibels, settings):
        chosen = ", ".join(f"{name}={value}" for name, value in settings.items())
        print(
            f"| {title} | {time:.2f} | {time / ours:.2f} | {decibels:.1f} | {chosen} |", flush=True
        )

    show("`known_motion`", *default)
    for rounds in (0, 1):
        show("`known_motion`, stopped early", *known_motion(rounds=rounds))
    loosen_mrpro()
    with tempfile.TemporaryDirectory() as scratch:
        for title, (solve, grid) in rivals(scan, truth, Path(scratch)).items():
            show(title, *tuned(solve, grid, psnr))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--reach", type=float, default=3, help="of the moves, in degrees")
    parser.add_argument("--case", type=int, default=0, help="which test slice, and its seed")
    arguments = parser.parse_args()
    if not shutil.which("bart"):
        parser.error("BART is missing. Install it, as with 'apt-get install bart'.")
    alone(compare, arguments.folder, arguments.case, arguments.reach)


if __name__ == "__main__":
    main()
