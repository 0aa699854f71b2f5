"""How long `mocobench correct` takes on spin echoes, and in how much memory.

    python -m benchmarks.correct slice DATA_FOLDER [--against OTHER_CHECKOUT]
    python -m benchmarks.correct stack DATA_FOLDER

slice  256 × 256, 8 coils and 16 shots on one core, from Python and as a whole command
stack  16 slices of 320 × 320 with 20 coils on all cores: moving, beside other work, and still
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path

import h5py
import numpy as np
import psutil

from benchmarks import measured
from benchmarks.spin_echo import acquire, psnr

SHOTS, REACH, SHOT_PHASE = 16, 3, 0.3
COMMAND = [sys.executable, "-P", "-c", "from mocobench.cli import main; main()", "correct"]
# Only names that every release has, so that another checkout can run it too.
TIMED_FIT = """
import sys, time, h5py, torch
from mocobench import Scan
from mocobench.plugins.discovery import find_method
from mocobench.plugins.method import Method
kspace = torch.from_numpy(h5py.File(sys.argv[1])["kspace"][0])
method, given = Method(find_method("rigid"), {}), Scan(kspace, torch.arange(256) % 16)
for scan in given, given, Scan.from_kspace(kspace):
    started = time.perf_counter()
    method.correct(scan, 0)
    print(time.perf_counter() - started)
"""


def write(path, recordings):
    with h5py.File(path, "w") as file:
        file["kspace"] = np.stack([recording.kspace for recording in recordings])


def run_command(source, recordings, environment=None):
    """Seconds, the peak GB of all its processes, and the mean PSNR.

    The GB come twice: with shared libraries counted in every process, and counted once.
    """
    target, started, peak = source.with_name("result.h5"), time.perf_counter(), np.zeros(2)
    command = [*COMMAND, source, "-o", target, "--force"]
    process = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            held = [x.memory_full_info() for x in [process, *process.children(True)]]
            peak = np.maximum(peak, np.sum([(x.rss, x.pss) for x in held], 0))
        time.sleep(0.2)
    assert not process.returncode
    seconds = time.perf_counter() - started
    with h5py.File(target) as file:
        pairs = zip(file["reconstruction"], recordings, strict=True)
        return seconds, peak / 1e9, np.mean([psnr(image, x.reference) for image, x in pairs])


def one_slice(folder, source, against):
    ((head, pixel),) = measured.open_ms(folder, 1)
    write(source, recordings := [acquire(head, pixel, 0, SHOTS, 8, REACH, SHOT_PHASE)])
    os.sched_setaffinity(0, [0])
    print("| | Fit (s) | Given the shots (s) | Command (s) | PSNR (dB) |\n|" + " --- |" * 5)
    for checkout in filter(None, [Path(__file__).parents[1], against]):
        environment = os.environ | {"PYTHONPATH": f"{checkout}/src", "OMP_NUM_THREADS": "1"}
        script = [sys.executable, "-P", "-c", TIMED_FIT, source]
        _, given, sought = map(float, subprocess.check_output(script, env=environment).split())
        seconds, _, score = run_command(source, recordings, environment)
        print(f"| {checkout.name} | {sought:.2f} | {given:.2f} | {seconds:.1f} | {score:.1f} |")


def stack(folder, source, _):
    heads = measured.open_ms(folder, 16, matrix=320)
    print("| | Seconds | GB, summed | GB, shared once | PSNR (dB) |\n|" + " --- |" * 5)
    for title, reach, rivals in (
        ("Moving", REACH, 0),
        ("Beside other work", REACH, 1),
        ("Still", 0, 0),
    ):
        if not rivals:
            phase = SHOT_PHASE if reach else 0
            write(
                source,
                recordings := [
                    acquire(x, heads[0][1], 0, SHOTS, 20, reach, phase) for x, _ in heads
                ],
            )
        spinning = [sys.executable, "-c", "while True: pass"]
        others = [subprocess.Popen(spinning) for _ in range(rivals * psutil.cpu_count())]
        try:
            seconds, memory, score = run_command(source, recordings)
        finally:
            for other in others:
                other.kill()
        print(
            f"| {title} | {seconds:.0f} | {memory[0]:.1f} | {memory[1]:.1f} | {score:.1f} |",
            flush=True,
        )


def main():
    parts = {"slice": one_slice, "stack": stack}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path, help="holds open-ms/")
    parser.add_argument("--against", type=Path, help="another checkout, to time beside this one")
    arguments = parser.parse_args()
    folder, against = (path and path.resolve() for path in (arguments.folder, arguments.against))
    # A `methods` folder in the working one would stand in for the other checkout's.
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        parts[arguments.part](folder, Path(scratch, "scan.h5"), against)


if __name__ == "__main__":
    main()
