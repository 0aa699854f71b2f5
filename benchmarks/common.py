"""What the benchmarks share: a case to work on, and measuring in a fresh process on one core."""

import multiprocessing
import os
import resource
from dataclasses import replace
from itertools import count

import numpy as np
import torch

from mocobench.config import load_settings
from mocobench.data.cataloguing import build_catalog
from mocobench.data.prepare import prepare_slices
from mocobench.data.settings import DataSettings
from mocobench.devices import THREAD_VARIABLES
from mocobench.physics.fourier import resize_centred
from mocobench.physics.groups import line_groups
from mocobench.plugins.discovery import find_method
from mocobench.plugins.method import Method
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.simulate import simulate
from mocobench.workflow.estimate import time_call


def phantom_slice(shape=(320, 320)):
    catalog = build_catalog(DataSettings(matrix=max(shape)), seed=0)
    ((_, still),) = prepare_slices(catalog, "validation", [0])
    image = resize_centred(torch.from_numpy(still.image), shape).numpy()
    return replace(still, image=image, measured=np.ones(shape[1], bool))


def paper_motion(movements):
    settings = load_settings({}).motion["light"].model_dump()
    return Scenario(**settings | {"movements": (movements, movements)})


def paper_case(shape, movements):
    """The first draw in which no two movements touch, so that there are as many groups."""
    still, scenario = phantom_slice(shape), paper_motion(movements)
    cases = (simulate(still, scenario, seed) for seed in count())
    return next(case for case in cases if line_groups(case.mask).max() + 1 == movements)


def seconds(run, repeats=1):
    """The shortest of some runs."""
    return min(time_call(run) for _ in range(repeats))


def method_seconds(name, case, device="cpu", **parameters):
    """One correction as a run makes it: through the plugin interface, with its kernels loaded."""
    method = Method(find_method(name), parameters, device)
    inputs = case.scan.to(device), 0, case.mask.to(device)
    method.with_steps("correct", 1).correct(*inputs)
    return method.timed(*inputs)[1]


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def alone(function, *arguments):
    """Call `function` in a fresh process with one thread."""
    os.environ.update({f"{name}_NUM_THREADS": "1" for name in THREAD_VARIABLES})
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)
