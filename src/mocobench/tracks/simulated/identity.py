"""What makes two simulated cases the same case."""

from mocobench.data.slices import Slice
from mocobench.seeds import digest
from mocobench.tracks.simulated.scenario import Scenario
from mocobench.tracks.simulated.tissues import fluid_is_dark
from mocobench.tracks.simulated.traces import scenario_trace


def case_identity(still: Slice, scenario: Scenario, seed: int) -> str:
    # Leaving defaults out lets a new setting join without renaming every case.
    settings = scenario.model_dump(
        exclude={"training", "trace_format", "trace_units"}, exclude_defaults=True
    )
    if scenario.trace is not None:
        settings["trace"] = scenario_trace(scenario).round(9).tolist()
    # Only through-plane motion sees the slices around.
    if scenario.through_plane and still.slab is not None:
        settings["slab"] = (len(still.slab), round(still.slab_step, 6))
    # A contrast can come from a file's name, which the slice's identity does not cover.
    if scenario.echo_train_ms:
        settings["dark_fluid"] = fluid_is_dark(still.contrast)
    return digest("simulated", still.identity, settings, int(seed))
