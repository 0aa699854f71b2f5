"""`mocobench run`: Snakemake, on the workflow that came with the package."""

import re

from mocobench.command_line import part_settings
from mocobench.project import PROJECT

SETS_CORES = re.compile(r"-[cje]|--(cores|jobs|executor|profile)\b")


def main(arguments: list[str]) -> None:
    from snakemake.cli import main as snakemake

    snakemake(translate(arguments))


def translate(arguments: list[str]) -> list[str]:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    settings, others = part_settings(arguments[:split])
    options = [word for word in others if word not in ("--config", "-C")] + arguments[split + 1 :]
    if not any(map(SETS_CORES.match, options)):
        options += ["--cores", "all"]
    workflow = [
        "--snakefile",
        f"{PROJECT}/Snakefile",
        "--workflow-profile",
        f"{PROJECT}/profiles/default",
    ]
    return workflow + options + (["--config", *settings] if settings else [])
