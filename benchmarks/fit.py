"""IM-MoCo's and DDO-IN's fit against the plain PyTorch port, on one core.

    python -m benchmarks.fit [speed] [sizes] [quality] [gpu]

speed    whole published fits at 8 and 18 movements; the port is timed on a few steps
sizes    time per pixel at other matrices
quality  final PSNR of both, over seeds, on a case small enough for the port
gpu      whole fits on each GPU back end
"""

import sys

import torch

from benchmarks.common import alone, method_seconds, paper_case, peak_gigabytes, seconds
from benchmarks.plain_port import PlainFit
from methods.ddo_in import DualDomainLoss
from mocobench.core.provenance import hardware
from mocobench.errors import UserError
from mocobench.inr.fitting import InrSettings, fit_inr

STEPS = 200
PUBLISHED = InrSettings(STEPS, 0.01, 0.01, levels=16, log2_table_size=19, backend="auto")
SMALL = InrSettings(STEPS, 0.01, 0.01, levels=6, log2_table_size=13, backend="auto")
FULL = (320, 320)


def loss_for(case):
    return DualDomainLoss(case.mask, 0.2, "released", "linear", "unitary", True)


def time_ours(movements):
    case = paper_case(FULL, movements)
    ours, memory = method_seconds("ddo_in", case), peak_gigabytes()
    return ours, memory, method_seconds("af", case), method_seconds("rigid", case)


def time_port(movements, cached):
    """Its best step, after one to warm up, times the number of steps. Set-up is not counted."""
    case = paper_case(FULL, movements)
    torch.set_flush_denormal(True)
    port = PlainFit(case.scan.kspace[0], case.mask, loss_for(case), PUBLISHED, cached)
    port.step(0)
    return STEPS * seconds(lambda: port.step(1), repeats=2), peak_gigabytes()


def speed():
    for movements in (8, 18):
        ours, memory, af, rigid = alone(time_ours, movements)
        print(f"{movements} movements: ddo_in takes {ours:.1f} s and {memory:.2f} GB")
        print(f"  af: {af:.2f} s, 1/{ours / af:.0f} of the time")
        print(f"  rigid: {rigid:.2f} s, 1/{ours / rigid:.0f} of the time")
        for name, cached in (("plain port", False), ("plain port with cached indices", True)):
            port, memory = alone(time_port, movements, cached)
            print(f"  {name}: {port:.0f} s and {memory:.1f} GB, {port / ours:.1f} times the time")


def step_per_pixel(shape):
    case = paper_case(shape, 8)
    few, more = (method_seconds("ddo_in", case, steps=steps) for steps in (2, 12))
    return (more - few) / 10 / (shape[0] * shape[1])


def sizes():
    base = alone(step_per_pixel, FULL)
    for shape in [(128, 128), (256, 256), (384, 384), (320, 213), (255, 383)]:
        print(f"{shape}: {alone(step_per_pixel, shape) / base:.2f} of the time per pixel at 320")


def final_psnr(seed):
    case = paper_case((64, 64), 4)
    torch.manual_seed(seed)
    ours = fit_inr(case.scan, case.mask, loss_for(case), SMALL).image
    torch.manual_seed(seed)
    port = PlainFit(case.scan.kspace[0], case.mask, loss_for(case), SMALL)
    for step in range(STEPS):
        port.step(step)
    errors = (
        (image.abs() - case.reference.abs()).square().mean() for image in (ours, port.image())
    )
    return [-10 * float(error.log10()) for error in errors]


def quality():
    torch.set_num_threads(1)
    scores = torch.tensor([final_psnr(seed) for seed in range(5)])
    for name, column in zip(("ddo_in", "plain port"), scores.T, strict=True):
        print(f"{name}: {column.mean():.2f} ± {column.std():.2f} dB over {len(column)} seeds")


def gpu():
    for movements in (8, 18):
        case = paper_case(FULL, movements)
        for backend in ("triton", "tinycudann"):
            try:
                took = f"{method_seconds('ddo_in', case, 'cuda', backend=backend):.2f} s"
            except UserError as error:
                took = str(error)
            print(f"{torch.cuda.get_device_name()}, {movements} movements, {backend}: {took}")


if __name__ == "__main__":
    print(hardware())
    parts = {part.__name__: part for part in (speed, sizes, quality, gpu)}
    for name in sys.argv[1:] or ["speed", "sizes", "quality"]:
        parts[name]()
