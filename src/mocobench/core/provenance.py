"""The software and hardware behind a run."""

import json
import platform
import re
import shutil
import subprocess
from datetime import date
from functools import cache
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

from mocobench.project import PROJECT

LIBRARIES = (
    *("mocobench", "torch", "numpy", "scipy", "numba", "finufft", "piq", "snakemake"),
    # nilearn ships the phantom's template and the sample trace.
    *("nilearn", "nibabel", "pydicom", "scikit-image"),
)


def provenance() -> dict[str, Any]:
    return {
        "date": date.today().isoformat(),
        **origin(),
        "versions": {"python": platform.python_version()} | {n: version(n) for n in LIBRARIES},
    }


@cache
def origin() -> dict[str, Any]:
    """Of whatever this process makes."""
    return {"commit": _commit(), "hardware": hardware()}


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return (
        f"{model[1] if model else platform.processor()}, {platform.system()} {platform.machine()}"
    )


def _commit() -> str | None:
    """The checkout's commit, or the one that pip installed from."""
    if (PROJECT / ".git").exists() and shutil.which("git"):
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
        return subprocess.run(describe, cwd=PROJECT, capture_output=True, text=True).stdout.strip()
    origin = json.loads(distribution("mocobench").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")
