"""Sentences that say what data and settings made a run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from mocobench.core.companions import COMPANIONS
from mocobench.evaluation.statistics import ALPHA, subjects_needed
from mocobench.privacy import hide_paths, without_paths
from mocobench.reporting.controls import MARGIN, control_gains
from mocobench.reporting.detection import count_lines
from mocobench.reporting.run import Run
from mocobench.runs.records import ON_REAL_PAIRS, MethodRecord, MetricRecord, MotionRecord
from mocobench.tracks.simulated.scenario import span

TRAJECTORIES = {
    "still": "no motion",
    "excursions": "{count} brief movements that each return to {rest}, within {amplitude}",
    "steps": "{count} sudden moves that stay, within {amplitude}",
    "drift": "continuous drift with {count} jerks, within {amplitude}",
    "periodic": "{count} cycles of non-rigid deformation of up to {mm} mm",
    "trace": "{trace}, times {scale}",
}
PROTOCOLS = {
    "paper": "on the central half of each axis, with each image scaled to its own range",
    "masked": "inside a head mask, on the intensity range of the reference",
    "percentile": "inside a head mask, each slice scaled from its 1st to its 99.9th percentile",
}
REAL_MOTION = (
    "real motion, scored against a still scan of the same person. That was registered rigidly in "
    "3D and resampled, and moved again only where a method moved the head. The mask is the head "
    "that both scans show."
)
LEARNING = {
    "unpaired": "moved and still images of different slices, and never saw a pair",
    "stills": "still images alone, once for all scenarios",
}
BOLD = "Bold is the best mean among the methods that finished every case of a scenario"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def describe_scenario(settings: MotionRecord) -> str:
    def scaled(amount: float) -> str:
        return " or ".join(f"{scale * amount:g}" for scale in settings.scales)

    mm = scaled(settings.translation)
    near_rest = "within {}° and {} mm of rest".format(*map(scaled, settings.rest_error))
    motion = TRAJECTORIES[settings.trajectory].format(
        count=_from_to(settings.movements),
        rest=near_rest if any(settings.rest_error) else "rest",
        amplitude=f"±{scaled(settings.rotation)}° and ±{mm} mm",
        mm=mm,
        scale=scaled(1),
        trace="random traces with the spectrum of " * settings.surrogate
        + "a recorded head-motion trace",
    )
    still = settings.still_share
    shots = f"{_from_to(span(settings.shots))} interleaved shots"
    coupled = settings.has_coupled_noise and settings.noise > 0
    details = {
        "also through the plane": settings.through_plane,
        "moving during the echo trains": settings.within_shot,
        "centric line order": settings.order == "centric",
        shots: settings.order == "interleaved",
        "order withheld": not settings.order_known,
        _describe_decay(settings): settings.echo_train_ms > 0,
        f"shot phases of {settings.shot_phase:g} rad": settings.shot_phase > 0,
        f"rough phase of {settings.rough_phase:g} rad": settings.rough_phase > 0,
        "several coils": settings.coils > 1,
        f"coil noise correlated by {settings.noise_correlation:g}": (
            coupled and settings.noise_correlation > 0
        ),
        f"coil noise unequal {settings.noise_spread:g}-fold": coupled and settings.noise_spread > 1,
        f"{settings.acceleration}-fold undersampled": settings.acceleration > 1,
        f"{settings.resampling} resampling": settings.resampling != "exact",
        f"no motion in {100 * still:g}% of the scans": still > 0,
    }
    return ", ".join([motion, *(text for text, applies in details.items() if applies)])


def _from_to(ends: Iterable[float]) -> str:
    return " to ".join(f"{end:g}" for end in dict.fromkeys(ends))


def _describe_decay(settings: MotionRecord) -> str:
    decay = f"T2 decay over {settings.echo_train_ms:g} ms"
    if settings.centre_echo is None:
        return decay
    percent = _from_to(100 * share for share in span(settings.centre_echo))
    return f"{decay} with the central line at {percent}% of the train"


def describe_data(run: Run) -> str:
    settings, cases = run.settings, counted(len(run.cases), "case")
    subjects = counted(run.scores["subject"].nunique(), f"{settings.split} subject")
    # It ships the phantom's template and the sample trace.
    nilearn = run.record.versions.get("nilearn")
    folds = f", each tested in one of {run.record.folds} folds" * (run.record.folds > 1)
    return (
        f"{run.record.data.description} {cases} per scenario, from {subjects}{folds}. Preset "
        f"{settings.preset}, seed {settings.seed}{f', nilearn {nilearn}' if nilearn else ''}."
    )


def describe_motion(run: Run) -> str:
    simulated = {name: s.settings for name, s in run.scenarios.items() if not s.settings.is_real}
    parts = (f"{name}: {describe_scenario(settings)}" for name, settings in simulated.items())
    scenarios = simulated.values()
    remarks = {
        "Where the order was withheld, methods got each scan as if acquired line by line.": any(
            not s.order_known for s in scenarios
        ),
        "With decay, the reference is the still scan of the same sequence.": any(
            s.echo_train_ms for s in scenarios
        ),
        "Only magnitude scans get rough phase and coil noise: raw data keeps its own.": any(
            s.rough_phase or s.has_coupled_noise for s in scenarios
        ),
    }
    sentences = [f"Simulated motion. {'; '.join(parts)}.", *filter(remarks.get, remarks)]
    real = [f"Scenario {name} is {REAL_MOTION}" for name in run.scenarios if name not in simulated]
    return " ".join(real + sentences * bool(simulated))


def describe_training(run: Run) -> str:
    """Empty where nothing was trained, or the run did not record on what."""
    families: dict[tuple[str, str], dict[str, None]] = {}
    others = []
    for entry in run.record.methods_and_detector:
        trained = {name: files for name, files in entry.scenarios.items() if files.model}
        if entry.lender:
            others.append(
                f"{entry.title} took another run's network, trained on: {entry.lender.description}"
            )
            continue
        if trained and entry.learns_from in LEARNING:
            others.append(f"{entry.title} learnt from {LEARNING[entry.learns_from]}.")
        for name, files in trained.items() if entry.learns_from != "stills" else ():
            scenario = run.scenarios[name]
            if (motion := files.training or scenario.training) and not motion.is_real:
                whose = f" ({entry.title})" if files.training else ""
                families.setdefault((describe_scenario(motion), whose), {})[scenario.family] = None
        if any(files.training and files.training.is_real for files in trained.values()):
            others.append("Rows marked 'trained on real' learnt from other people's real motion.")
        if entry.undertrained:
            others.append("Rows marked 'undertrained' say little of what their method can do.")
        if entry.pretrained:
            others.append("Rows marked 'pretrained' started from weights of unknown training.")
    parts = [
        f"For {' and '.join(names)}{whose}: {motion}."
        for (motion, whose), names in families.items()
    ]
    sentences = ["Networks were trained on simulated motion.", *parts] if parts else []
    if data := run.record.training_data:
        others.append(f"Training and validation used other data: {data.description}")
    return " ".join([*sentences, *dict.fromkeys(others)])


def describe_companions(run: Run) -> str:
    return " ".join(
        dict.fromkeys(
            f"{entry.title} also got {COMPANIONS[kind]}."
            for entry in run.methods.values()
            for kind in entry.companions
            if kind in COMPANIONS
        )
    )


def describe_scoring(run: Run) -> str:
    scoring = run.settings.scoring
    registered = ", after rigid registration" if scoring.registration else ""
    return f"Magnitudes were scored {PROTOCOLS[scoring.protocol]}{registered}."


def describe_coverage(run: Run, metrics: list[MetricRecord]) -> str:
    cases = run.complete.drop_duplicates(["scenario", "case"])
    return " ".join(
        f"{metric.title} applies to {count} of {counted(len(cases), 'case')}."
        for metric in metrics
        if (count := cases[metric.name].count()) < len(cases)
    )


def describe_parameters(run: Run) -> str:
    # The second row of a network has the first one's parameters, unless a sweep chose them.
    entries = [
        entry
        for entry in run.record.methods_and_detector
        if entry.select or not entry.name.endswith(ON_REAL_PAIRS)
    ]
    changes = [f"{entry.title}: {text}" for entry in entries if (text := _changes(entry))]
    listed = f"Parameters other than the defaults. {'; '.join(changes)}." if changes else ""
    return f"{run.settings.note} {listed}".strip() or "All parameters are at their defaults."


def _changes(method: MethodRecord) -> str:
    chosen = {
        scenario + f" (fold {fold + 1})" * bool(files.later_folds): method.chosen(scenario, fold)
        for scenario, files in method.scenarios.items()
        for fold in range(len(files.folds))
    }
    if not method.select:
        return _spelt(next(iter(chosen.values())))
    first, *others = method.candidates
    swept = [key for key in first if any(other[key] != first[key] for other in others)]
    fixed = {key: value for key, value in next(iter(chosen.values())).items() if key not in swept}
    places = defaultdict(list)
    for name, values in chosen.items():
        places[_spelt({key: values.get(key, method.defaults[key]) for key in swept})].append(name)
    picks = " and ".join(f"{text} for {', '.join(names)}" for text, names in places.items())
    selected = f"{picks}, chosen by {method.select} on validation subjects" if swept else ""
    return ", ".join(filter(None, [_spelt(fixed), selected]))


def _spelt(parameters: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={without_paths(value)}" for key, value in parameters.items())


def describe_masks(run: Run) -> str:
    sentences = []
    if counts := count_lines(run):
        scores = "; ".join(f"{name}: {each.describe()}" for name, each in counts.items())
        sentences.append(f"Corrupted lines were found by kMR-Net. {scores}.")
    if any(method.mask == "oracle" for method in run.methods.values()):
        sentences.append("Rows marked 'true mask' were told which lines are corrupted (an oracle).")
    if run.given_truth:
        sentences.append(
            "Rows marked 'true motion' were given it, and do not compete. They are no upper limit."
        )
    return " ".join(sentences)


def describe_origins(run: Run) -> str:
    sentences = ["Merged from runs on the same cases."] if run.record.parts else []
    for part in run.record.parts:
        facts = [part.date, f"commit {part.commit or 'unknown'}"]
        facts += [f"{key}={value}" for key, value in part.settings.items()]
        rows = ", ".join(map(run.title, part.rows))
        sentences.append(f"Run {part.number} ({', '.join(facts)}) gave {rows}. {part.note}".strip())
    if any(method.imported for method in run.methods.values()):
        sentences.append(
            "Rows marked 'imported' were corrected elsewhere and scored here. Their times, "
            "settings and training data are unknown."
        )
    return " ".join(sentences)


def describe_marks(run: Run) -> str:
    text = (
        f"Cells are mean ± standard deviation. {BOLD}, and † a significant lead over each of those."
    )
    if run.undecided:
        text += (
            f" No † is given in {', '.join(run.undecided)}, where a method finished only some "
            "cases, on which it may be better."
        )
    return text


def describe_controls(run: Run) -> str:
    if (gains := control_gains(run)).empty:
        return ""
    fooled = []
    for scenario, best in gains.groupby("scenario", sort=False).max().iterrows():
        titles = [run.metrics[name].title for name in best.index[best > 0]]
        fooled.append(f"{', '.join(titles) or 'none'} in {scenario}")
    return (
        "A control corrects nothing, so a metric that prefers it to the uncorrected scan (‡) is "
        f"fooled: {'; '.join(fooled)}. There, a gain of up to {MARGIN} times the control's counts "
        "as none for bold, † and ranks."
    )


def describe_models(run: Run) -> str:
    if not any(run.outside_model(m, scenario) for m in run.methods for scenario in run.scenarios):
        return ""
    return (
        "'Outside its model' names what a scenario holds and a method, by its own statement, is "
        "not made for."
    )


def describe_tests(run: Run) -> str:
    subjects = run.scores["subject"].nunique()
    rivals = run.contenders.groupby("scenario")["method"].nunique()
    needed = subjects_needed(min(rivals[rivals > 1], default=2))
    text = (
        "Methods were compared in pairs by two-sided Wilcoxon signed-rank tests on subject means, "
        f"Holm-corrected within each scenario and metric (α = {ALPHA})."
    )
    if subjects < needed:
        text += f" A significant lead takes {needed} subjects, so this run has too few."
    return text


def describe_costs(run: Run) -> str:
    devices = [device for device in run.distinct("device") if device != "cpu"]
    processors = "; ".join(run.distinct("hardware")) or run.record.hardware
    core = f"one core ({processors})"
    where = ", ".join(devices) or core
    if devices and "cpu" in run.distinct("device"):
        on_cpu = run.scores.method[run.scores.device == "cpu"].unique()
        where += f" (for {', '.join(map(run.title, on_cpu))}: {core})"
    backends = ", ".join(run.distinct("backend"))
    grids = backends and f", with hash grids by {backends}"
    return f"Times are on {where}{grids}. Memory includes the libraries."


def table_notes(run: Run) -> list[str]:
    notes = [
        describe_data(run),
        describe_motion(run),
        describe_training(run),
        describe_companions(run),
        describe_parameters(run),
        describe_masks(run),
        describe_origins(run),
        f"{describe_scoring(run)} {describe_marks(run)} {describe_tests(run)}",
        describe_controls(run),
        describe_coverage(run, run.table_metrics),
        describe_models(run),
        describe_costs(run),
    ]
    return [hide_paths(note) for note in notes if note]


def methods_paragraph(run: Run) -> str:
    record = run.record
    commits = " and ".join(run.distinct("commit")) or record.commit
    commit = f" (commit {commits})" if commits else ""
    sentences = [
        f"We compared {', '.join(map(run.title, run.methods))} with mocobench "
        f"{record.versions['mocobench']}{commit}.",
        describe_data(run),
        "Training, validation and test subjects were disjoint.",
        describe_motion(run),
        describe_training(run),
        describe_companions(run),
        describe_masks(run),
        describe_parameters(run),
        describe_origins(run),
        f"We report {', '.join(metric.title for metric in run.table_metrics)}.",
        describe_scoring(run),
        describe_controls(run),
        describe_tests(run),
    ]
    return hide_paths(" ".join(filter(None, sentences)))
