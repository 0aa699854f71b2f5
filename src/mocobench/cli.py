"""The `mocobench` command. Each command's module loads only when it is called."""

import gc
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

from mocobench import __version__
from mocobench.errors import INTERRUPTED, UserError


def build_parser() -> ArgumentParser:
    parser = ArgumentParser("mocobench", description="Benchmark MRI motion correction.")
    parser.add_argument("--version", action="version", version=f"mocobench {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    commands.add_parser(
        "run",
        help="run the benchmark, from any folder",
        usage="mocobench run [KEY=VALUE ...] [SNAKEMAKE OPTIONS]",
        description="Run the benchmark. Common keys: preset, data, methods, scenarios, n_test, "
        "seed, out, folds, train_data. Options such as -n, --cores 4 or --configfile FILE go to "
        "Snakemake, as does all that follows '--'.",
    )

    correct = commands.add_parser("correct", help="correct a scan of your own")
    correct.add_argument(
        "source", type=Path, metavar="IN", help="ISMRMRD, twix, fastMRI-style HDF5, NIfTI or DICOM"
    )
    correct.add_argument(
        "-o", "--output", type=Path, required=True, help=".h5, .nii, .nii.gz, or a folder for DICOM"
    )
    correct.add_argument("--method", default="rigid", help="a name or a file; default: rigid")
    correct.add_argument("--run", type=Path, help="a finished run, for its models and settings")
    correct.add_argument("--scenario", help="whose models to use; default: the run's first")
    correct.add_argument("--picture", type=Path, help="draw the middle slice and the motion found")
    correct.add_argument(
        "--shots",
        type=int,
        metavar="N",
        help="echo trains in a slice; default: the file's, or found from the data",
    )
    correct.add_argument("--phase-axis", choices=["horizontal", "vertical"])
    correct.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    correct.add_argument("--force", action="store_true", help="replace an earlier output")
    correct.add_argument(
        "--unchecked",
        action="store_true",
        help="apply a network even if it has seen only the phantom, or a slice shows no motion",
    )

    score = commands.add_parser("score", help="score a scan against a still one of the same person")
    score.add_argument("image", type=Path, metavar="IMAGE", help="a scan, or a result of `correct`")
    score.add_argument("--reference", type=Path, required=True, metavar="STILL")
    score.add_argument("--metrics", help="names, parted by commas; default: those of preset=real")
    score.add_argument("-o", "--output", type=Path, help="a new CSV file, for each slice's scores")

    commands.add_parser("methods", help="list the methods and their parameters")

    new = commands.add_parser("new-method", help="write a working method to methods/NAME.py")
    new.add_argument("name", metavar="NAME")
    new.add_argument("--kind", choices=["classical", "trained", "external"], default="classical")

    check = commands.add_parser("check", help="check that methods keep the contract")
    check.add_argument("names", metavar="NAME", nargs="+")

    debug = commands.add_parser("debug", help="step through a method on one case of a run")
    debug.add_argument("run", type=Path, metavar="RUN", help="a run's output folder")
    debug.add_argument("method", metavar="METHOD")
    debug.add_argument("--scenario", help="default: the first where it failed, or else the first")
    debug.add_argument("--case", help="such as test-0000; default: likewise")
    debug.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")

    clean = commands.add_parser("clean", help="free the stored work that no present table needs")
    clean.add_argument("outs", type=Path, metavar="OUT", nargs="*", help="default: results/*")
    clean.add_argument("-n", "--dry-run", action="store_true", help="only say how much")

    compare = commands.add_parser("compare", help="show where two runs differ")
    compare.add_argument("first", type=Path, metavar="A")
    compare.add_argument("second", type=Path, metavar="B")

    export = commands.add_parser("export", help="write a run's cases, with no reference or motion")
    export.add_argument("out", type=Path, metavar="OUT", help="a run's output folder")
    export.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    export.add_argument(
        "--training", type=int, default=0, metavar="N", help="add N training pairs to each scenario"
    )

    back = commands.add_parser("import", help="score images corrected elsewhere as a row of a run")
    back.add_argument("out", type=Path, metavar="OUT", help="the run that was exported")
    back.add_argument("source", type=Path, metavar="DIR", help="holds SCENARIO/CASE.h5")
    back.add_argument("--name", required=True, help="of the new row")
    back.add_argument("--force", action="store_true", help="replace an imported row of that name")

    merge = commands.add_parser("merge", help="join runs on the same cases into one table")
    merge.add_argument("first", type=Path, metavar="A")
    merge.add_argument("others", type=Path, metavar="B", nargs="+")
    merge.add_argument("-o", "--output", type=Path, required=True, metavar="OUT")
    return parser


def _import_for_good(name: str) -> ModuleType:
    """Libraries stay to the end, and searching them for garbage costs torch's users a second."""
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()


def main(argv: Sequence[str] | None = None) -> None:
    parser = build_parser()
    known, passed_on = parser.parse_known_args(argv)
    options = vars(known if known.command == "run" else parser.parse_args(argv))
    command = options.pop("command").replace("-", "_")
    if command == "run":
        options["arguments"] = passed_on
    load = _import_for_good if argv is None else import_module  # Only in a process of our own.
    try:
        load(f"mocobench.commands.{command}").main(**options)
    except UserError as error:
        sys.exit(f"mocobench: {error}")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
