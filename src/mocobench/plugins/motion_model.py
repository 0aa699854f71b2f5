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
    "within-shot": "motion within a shot",
    "shot-phase": "shot phases",
}


def kinds_in(scenario: Scenario) -> list[str]:
    """A scan in which nothing moves holds none but its shot phases, however it is acquired.

    What real motion holds is not known.
    """
    trajectory = scenario.trajectory
    if scenario.is_real:
        return []
    deforms = trajectory == "periodic"
    amplitude = scenario.translation or (scenario.rotation and not deforms)
    unsettled = any(scenario.rest_error)
    if trajectory == "still" or not (amplitude or unsettled or trajectory == "trace"):
        return ["shot-phase"] if scenario.shot_phase else []
    holds = {
        "brief": trajectory == "excursions",
        "lasting": trajectory != "excursions" or unsettled,
        "non-rigid": deforms,
        "through-plane": scenario.through_plane and not deforms,
        "interleaved": scenario.order == "interleaved",
        "undersampled": scenario.acceleration > 1,
        "within-shot": scenario.within_shot,
        "shot-phase": scenario.shot_phase > 0,
    }
    return [kind for kind in KINDS if holds[kind]]
