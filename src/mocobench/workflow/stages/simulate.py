"""Simulate one case."""

from pathlib import Path
from typing import Any

from mocobench.data.slices import Slice
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.simulate import simulate


def run(output: Path, still: str, scenario: dict[str, Any], seed: int, device: str) -> None:
    simulate(Slice.load(Path(still)), Scenario(**scenario), seed, device).save(output)
