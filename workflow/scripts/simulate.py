"""Simulate one case."""

from pathlib import Path
from typing import Any

from mocobench.data.slices import Slice
from mocobench.seeds import derive_seed
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.simulate import simulate


def run(
    output: Path,
    name: str,
    still: Path,
    scenario: dict[str, Any],
    family: str,
    seed: int,
    device: str,
    companions: list[str],
) -> None:
    seed = derive_seed(seed, family, name)
    simulate(Slice.load(still), Scenario(**scenario), seed, device, companions).save(output)
