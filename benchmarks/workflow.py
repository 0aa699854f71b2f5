"""What the workflow costs around the methods.

    python -m benchmarks.workflow [planning] [cores] [growth]
    python -m benchmarks.workflow overhead [KEY=VALUE ...]

planning  a dry run of 1,000 cases
cores     cases per hour on two cores against one
growth    planning, scoring and the report at 100 and at 1,000 cases
overhead  the share of a whole run on one core that is neither training nor correcting
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.common import seconds
from mocobench.core.store import read_record


def run(out, *arguments):
    command = [Path(sys.executable).with_name("mocobench"), "run", f"out={out}", *arguments]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True))


def planning(out):
    print(f"A dry run of 1,000 cases and 8 methods: {run(out, 'n_test=500', '-n'):.1f} s")


def cores(out):
    settings = ["preset=open-ms", "dataset={source: phantom}", "mask=oracle", "scenarios=light"]
    settings += ["methods=ddo_in", "n_test=2", "resources={job_seconds: 60}"]
    settings += ["motion={light: {movements: [8, 8]}}"]  # So that neither core waits for the other.
    run(out / "warm", *settings, "n_test=1", "--until", "correct")  # It compiles the kernels.
    times = []
    for count in "12":
        run(out / count, *settings, "--until", "simulate")
        times.append(run(out / count, *settings, "--until", "correct", "--cores", count))
    print(f"Two cores fit {times[0] / times[1]:.2f} times as many cases per hour as one")


def growth(out):
    results = {}
    for cases in (100, 1000):
        folder, settings = out / str(cases), ["methods=corrupted", f"n_test={cases // 2}"]
        run(folder, *settings, "--until", "correct")
        results[cases] = {
            "planning (s)": run(folder, *settings, "-n"),
            "scoring (s)": run(folder, *settings, "--until", "score", "--cores", "1"),
            "report (s)": run(folder, *settings),
            "report (MB)": (folder / "report.html").stat().st_size / 1e6,
        }
    table = pd.DataFrame(results)
    print(table.assign(ratio=table[1000] / table[100]).round(1))


def overhead(out, *settings):
    total = run(out, *settings, "--cores", "1")
    stored = [*out.glob("work/shelf/train/*.h5"), *out.glob("work/shelf/correct/*.h5")]
    work = sum(read_record(path)["seconds"] or 0 for path in stored)
    print(f"{total / 60:.1f} min on one core, {1 - work / total:.1%} of it overhead")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planning, cores, growth, overhead)}
    settings = [word for word in sys.argv[1:] if "=" in word]
    for name in [word for word in sys.argv[1:] if "=" not in word] or list(parts)[:3]:
        with TemporaryDirectory() as scratch:
            parts[name](Path(scratch), *settings)
