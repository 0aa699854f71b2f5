"""How checking and preparing scale: ten times the files, in time and in peak memory.

    python benchmarks/prepare.py [--files 4]

Each count runs in a fresh process, on fastMRI-style files of 8 slices, 4 coils and 640 × 320.
"""

import argparse
import multiprocessing
import resource
import runpy
import time
from pathlib import Path
from tempfile import TemporaryDirectory


def write_files(folder: Path, numbers: range) -> None:
    writers = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "scan_files.py"))
    for number in numbers:
        writers["write_fastmri"](folder / f"{number}.h5", writers["heads"](number, 8, (320, 320)))


def prepare(folder: Path) -> tuple[int, float, int]:
    """The count of slices, the CPU seconds after imports, and the process's peak memory."""
    import torch

    import mocobench.data.cataloguing  # noqa: F401 (kept out of the timing)
    from mocobench.data.cataloguing import build_catalog
    from mocobench.data.prepare import prepare_slices
    from mocobench.data.settings import DataSettings

    torch.set_num_threads(1)
    start = time.process_time()
    catalog = build_catalog(DataSettings(folder=folder, split=(0, 0, 1)), seed=0)
    slices = sum(1 for _ in prepare_slices(catalog, "test", range(len(catalog.order("test")))))
    return slices, time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=4, help="the smaller count")
    few = parser.parse_args().files
    results = []
    processes = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1)
    with TemporaryDirectory() as scratch, processes:
        for numbers in (range(few), range(few, 10 * few)):
            processes.apply(write_files, (Path(scratch), numbers))
            slices, seconds, memory = processes.apply(prepare, (Path(scratch),))
            print(f"{numbers.stop} files, {slices} slices: {seconds:.1f} CPU seconds")
            results.append((seconds, memory))
    seconds, memory = (many / few for few, many in zip(*results, strict=True))
    print(f"Ten times the files: {seconds:.1f} times the time, {memory:.2f} times the peak memory")


if __name__ == "__main__":
    main()
