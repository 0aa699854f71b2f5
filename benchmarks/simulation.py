"""Simulation on one core: against TorchIO's RandomMotion, and with a pose for every line.

pip install '.[benchmark]' && python -m benchmarks.simulation
"""

import torch
import torchio

from benchmarks.common import alone, paper_motion, phantom_slice, seconds
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.simulate import simulate


def against_torchio(matrix, movements):
    still = phantom_slice((matrix, matrix))
    volume = torch.from_numpy(abs(still.image))[None, ..., None]
    peer = torchio.RandomMotion(degrees=10, translation=1.72, num_transforms=movements)
    brief = paper_motion(movements)
    lasting = Scenario(trajectory="steps", movements=(movements, movements))
    runs = (
        lambda: peer(volume),
        lambda: simulate(still, brief, 0),
        lambda: simulate(still, lasting, 0),
    )
    return [seconds(run, repeats=5) for run in runs]


def drift(coils):
    still, motion = phantom_slice(), Scenario(trajectory="drift", coils=coils)
    return seconds(lambda: simulate(still, motion, 0), repeats=2)


if __name__ == "__main__":
    for matrix in (128, 320):
        for movements in (8, 18):
            peer, brief, lasting = alone(against_torchio, matrix, movements)
            print(
                f"{matrix} pixels, {movements} movements: TorchIO takes {1000 * peer:.0f} ms, "
                f"{peer / brief:.1f} times the paper's motion, {peer / lasting:.1f} times steps"
            )
    for coils in (1, 8):
        print(f"320 pixels, a pose for each line, {coils} coil(s): {alone(drift, coils):.2f} s")
