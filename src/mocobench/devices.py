"""Choosing a device, and giving each job a GPU of its own."""

import getpass
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from mocobench.errors import UserError

THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "NUMBA")
DRIVER_FILES = (Path("/dev/nvidiactl"), Path("/dev/dxg"))
# torch lists a GPU that it has no kernels for, so one must run.
TRIAL = "import torch; (torch.ones(2, device='cuda') * 2).sum().item()"


@cache
def visible_gpus() -> list[str]:
    """The GPUs that this host may have, as CUDA_VISIBLE_DEVICES names them. It is quick."""
    has_tool = shutil.which("nvidia-smi")
    if not has_tool and not any(map(Path.exists, DRIVER_FILES)):
        return []
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in chosen.split(",") if name not in ("", "-1")]
    if not has_tool:
        return ["0"]
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True)
    return ["0"] if listing.returncode else listing.stdout.split()


@cache
def _fault(gpu: str) -> str | None:
    """Why torch cannot use a GPU. Another process asks, so that planning imports no torch."""
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": gpu}
    command = [sys.executable, "-P", "-c", TRIAL]
    trial = subprocess.run(command, env=environment, capture_output=True, text=True)
    errors = (line for line in reversed(trial.stderr.splitlines()) if "Error: " in line)
    return next(errors, "torch crashed") if trial.returncode else None


def resolve_device(device: str) -> str:
    """`cpu`, or `cuda` where torch can run on it."""
    if device == "cpu":
        return device
    gpus = visible_gpus()
    for index, gpu in enumerate(gpus):
        if not _fault(gpu):
            if index:  # torch takes the first that it sees.
                os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(gpus[index:])
            return "cuda"
    if device == "cuda":
        raise _no_gpu()
    return "cpu"


@contextmanager
def own_gpu() -> Iterator[None]:
    """Wait for a usable GPU that no other job holds, and hide the rest from this process."""
    gpus = list(visible_gpus())
    folder = Path(tempfile.gettempdir(), f"mocobench-{getpass.getuser()}")
    while gpus:
        for gpu in list(gpus):
            # A scheduler that hands out GPUs numbers them from 0 in every job.
            lock = FileLock(folder / f"gpu-{os.environ.get('SLURM_JOB_ID', '')}-{gpu}.lock")
            with suppress(Timeout), lock.acquire(blocking=False):
                if not _fault(gpu):
                    os.environ["CUDA_VISIBLE_DEVICES"] = gpu
                    yield
                    return
                gpus.remove(gpu)
        time.sleep(1)
    raise _no_gpu()


def _no_gpu() -> UserError:
    cause = next(filter(None, map(_fault, visible_gpus())), "no NVIDIA GPU is visible")
    return UserError(
        f"The device is cuda, but torch cannot run on a GPU here ({cause}). Choose the device cpu, "
        "or install a driver and a CUDA build of torch that suit the GPU."
    )
