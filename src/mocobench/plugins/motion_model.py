"""The kinds of motion that a method can state as its model, and which a scenario holds."""

from mocobench.tracks.simulated.scenario import Scenario

# As a method's MOTION_MODEL names them, and as tables do.
KINDS = {
    "brief": "brief motion",
    "lasting": "lasting motion",
    "non-rigid": "non-rigid",
    "through-plane": "through-plane",
    "interleaved": "interleaved shots",
    "undersampled": "undersampled",
}


def kinds_in(scenario: Scenario) -> list[str]:
    """A scan in which nothing moves holds none, however it is acquired."""
    trajectory = scenario.trajectory
    deforms = trajectory == "periodic"
    amplitude = scenario.translation or (scenario.rotation and not deforms)
    if trajectory == "still" or not (amplitude or trajectory == "trace"):
        return []
    holds = {
        "brief": trajectory == "excursions",
        "lasting": trajectory != "excursions",
        "non-rigid": deforms,
        "through-plane": scenario.through_plane and not deforms,
        "interleaved": scenario.order == "interleaved",
        "undersampled": scenario.acceleration > 1,
    }
    return [kind for kind in KINDS if holds[kind]]
