"""`mocobench run`: Snakemake, on the workflow that came with the package."""

import os
import re
import sys

from mocobench.project import PROJECT

SETS_CORES = re.compile(r"-[cje]|--(cores|jobs|executor|profile)\b")


def main(arguments: list[str]) -> None:
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *translate(arguments)])


def translate(arguments: list[str]) -> list[str]:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    settings = [word for word in arguments[:split] if re.match(r"\w[\w.-]*=", word)]
    options = [word for word in arguments[:split] if word not in (*settings, "--config", "-C")]
    options += arguments[split + 1 :]
    if not any(map(SETS_CORES.match, options)):
        options += ["--cores", "all"]
    workflow = [
        "--snakefile",
        f"{PROJECT}/Snakefile",
        "--workflow-profile",
        f"{PROJECT}/profiles/default",
    ]
    return workflow + options + (["--config", *settings] if settings else [])
