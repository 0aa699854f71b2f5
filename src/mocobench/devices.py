"""Choosing a device, and giving each job a GPU of its own."""

import getpass
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout


@cache
def visible_gpus() -> list[str]:
    """This host's GPUs, as CUDA_VISIBLE_DEVICES names them. Found without importing torch."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True)
    if listing.returncode:
        return []
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = listing.stdout.split() if chosen is None else chosen.split(",")
    return [name for name in names if name not in ("", "-1")]


def resolve_device(device: str) -> str:
    if device == "auto":
        return "cuda" if visible_gpus() else "cpu"
    return device


@contextmanager
def own_gpu() -> Iterator[None]:
    """Wait for a GPU that no other job holds, and hide the rest from this process."""
    gpus = visible_gpus()
    folder = Path(tempfile.gettempdir(), f"mocobench-{getpass.getuser()}")
    # A scheduler that hands out GPUs numbers them from 0 in every job.
    while gpus:
        for gpu in gpus:
            lock = FileLock(folder / f"gpu-{os.environ.get('SLURM_JOB_ID', '')}-{gpu}.lock")
            with suppress(Timeout), lock.acquire(blocking=False):
                os.environ["CUDA_VISIBLE_DEVICES"] = gpu
                yield
                return
        time.sleep(1)
    yield
