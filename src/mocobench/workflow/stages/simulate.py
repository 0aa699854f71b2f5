"""Simulate one case."""

from pathlib import Path
from typing import Any

from mocobench.data.slices import Slice
from mocobench.simulation.scenario import Scenario
from mocobench.simulation.simulate import simulate


def run(output: Path, still: str, scenario: dict[str, Any], seed: int, device: str) -> None:
    simulate(Slice.load(Path(still)), Scenario(**scenario), seed, device).save(output)
