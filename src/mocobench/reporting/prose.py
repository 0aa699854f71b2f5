"""Sentences that say what data and settings made a run."""

from typing import Any

import pandas as pd

from mocobench.evaluation.statistics import ALPHA, subjects_needed
from mocobench.reporting.run import Run

TRAJECTORIES = {
    "still": "no motion",
    "excursions": "{count} brief movements that each return to rest, within {amplitude}",
    "steps": "{count} sudden moves that stay, within {amplitude}",
    "drift": "continuous drift with {count} jerks, within {amplitude}",
    "periodic": "{count} cycles of non-rigid deformation of up to {mm:g} mm",
    "trace": "a recorded head-motion trace, times {scale:g}",
}
PROTOCOLS = {
    "paper": "on the central half of each axis, with each image scaled to its own range",
    "masked": "inside a head mask, on the intensity range of the reference",
}


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def describe_scenario(settings: dict[str, Any]) -> str:
    (scale,) = settings["scales"]
    mm = scale * settings["translation"]
    motion = TRAJECTORIES[settings["trajectory"]].format(
        count=" to ".join(map(str, dict.fromkeys(settings["movements"]))),
        amplitude=f"±{scale * settings['rotation']:g}° and ±{mm:g} mm",
        mm=mm,
        scale=scale,
    )
    shots = f"{settings['shots']} interleaved shots"
    details = {
        "also through the plane": settings["through_plane"],
        "centric line order": settings["order"] == "centric",
        shots: settings["order"] == "interleaved",
        "several coils": settings["coils"] > 1,
        f"{settings['acceleration']}-fold undersampled": settings["acceleration"] > 1,
        f"{settings['resampling']} resampling": settings["resampling"] != "exact",
    }
    return ", ".join([motion, *(text for text, applies in details.items() if applies)])


def describe_data(run: Run) -> str:
    settings, cases = run.settings, counted(len(run.record["cases"]), "case")
    subjects = counted(run.scores["subject"].nunique(), f"{settings['split']} subject")
    return (
        f"{run.record['data']['description']} {cases} per scenario, from {subjects}. "
        f"Preset {settings['preset']}, seed {settings['seed']}."
    )


def describe_motion(run: Run) -> str:
    parts = (f"{name}: {describe_scenario(s['settings'])}" for name, s in run.scenarios.items())
    return f"Simulated motion. {'; '.join(parts)}."


def describe_scoring(run: Run) -> str:
    scoring = run.settings["scoring"]
    registered = ", after rigid registration" if scoring["registration"] else ""
    return f"Magnitudes were scored {PROTOCOLS[scoring['protocol']]}{registered}."


def describe_parameters(run: Run) -> str:
    entries = [*run.methods.values(), *filter(None, [run.record["detector"]])]
    changes = [f"{entry['title']}: {text}" for entry in entries if (text := _changes(entry))]
    listed = f"Parameters other than the defaults. {'; '.join(changes)}." if changes else ""
    return f"{run.settings['note']} {listed}".strip() or "All parameters are at their defaults."


def _changes(method: dict[str, Any]) -> str:
    by_scenario = {
        scenario: ", ".join(
            f"{key}={value}"
            for key, value in files["parameters"].items()
            if value != method["defaults"][key]
        )
        for scenario, files in method["scenarios"].items()
    }
    if not method["select"]:
        return next(iter(by_scenario.values()))
    picks = " and ".join(
        f"{text or 'the defaults'} for {name}" for name, text in by_scenario.items()
    )
    return f"{picks}, chosen by {method['select']} on validation subjects"


def describe_masks(run: Run) -> str:
    sentences = []
    if run.detector is not None:
        scores = ", ".join(f"{name} {text}" for name, text in detection(run.detector).items())
        sentences.append(f"Corrupted lines were found by kMR-Net (over all lines: {scores}).")
    if any(method["mask"] == "oracle" for method in run.methods.values()):
        sentences.append("Rows marked 'true mask' were told which lines are corrupted (an oracle).")
    if any(method["bound"] for method in run.methods.values()):
        sentences.append("A bound was given the true motion, and does not compete.")
    return " ".join(sentences)


def detection(cases: pd.DataFrame) -> dict[str, str]:
    """Precision, recall and F1 over all the lines of some cases."""
    if failed := (cases["status"] != "ok").sum():
        return dict.fromkeys(("precision", "recall", "F1"), f"unknown ({failed} failed)")
    hits, alarms, misses = cases[["line_hits", "line_false_alarms", "line_misses"]].sum()
    wrong = {"precision": alarms, "recall": misses, "F1": (alarms + misses) / 2}
    return {name: f"{hits / (hits + n):.3f}" if hits + n else "n/a" for name, n in wrong.items()}


def describe_tests(run: Run) -> str:
    subjects = run.scores["subject"].nunique()
    needed = subjects_needed(run.contenders["method"].nunique())
    text = (
        "Methods were compared in pairs by two-sided Wilcoxon signed-rank tests on subject means, "
        f"Holm-corrected within each scenario and metric (α = {ALPHA})."
    )
    if subjects < needed:
        text += f" A significant lead takes {needed} subjects, so this run has too few."
    return text


def describe_costs(run: Run) -> str:
    devices = [d for d in run.scores["device"].dropna().unique() if d != "cpu"]
    where = ", ".join(devices) or f"one core ({run.record['hardware']})"
    backends = ", ".join(run.scores["backend"].dropna().unique())
    grids = backends and f", with hash grids by {backends}"
    return f"Times are on {where}{grids}. Memory includes the libraries."


def table_notes(run: Run) -> list[str]:
    notes = [
        describe_data(run),
        describe_motion(run),
        describe_parameters(run),
        describe_masks(run),
        f"{describe_scoring(run)} Cells are mean ± standard deviation. Bold is best, and † a "
        f"significant lead over every other method. {describe_tests(run)}",
        describe_costs(run),
    ]
    return [note for note in notes if note]


def methods_paragraph(run: Run) -> str:
    record = run.record
    commit = f" (commit {record['commit']})" if record["commit"] else ""
    sentences = [
        f"We compared {', '.join(map(run.title, run.methods))} with mocobench "
        f"{record['versions']['mocobench']}{commit}.",
        describe_data(run),
        "Training, validation and test subjects were disjoint.",
        describe_motion(run),
        describe_masks(run),
        describe_parameters(run),
        f"We report {', '.join(metric.title for metric in run.table_metrics)}.",
        describe_scoring(run),
        describe_tests(run),
    ]
    return " ".join(filter(None, sentences))
