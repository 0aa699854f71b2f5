"""Tables say only what is true, on made-up runs of 12 subjects."""

import pytest

from mocobench.errors import UserError
from mocobench.privacy import hide_paths
from mocobench.reporting import prose, tables
from mocobench.reporting.comparisons import all_comparisons
from mocobench.reporting.latex import to_latex
from mocobench.reporting.markdown import to_markdown
from tests.reporting.made_up import made_up


def first_table(run):
    return tables.table_1(run, all_comparisons(run))


def marked(run):
    """The scenarios and methods with a †."""
    rows = first_table(run).rows
    return [
        [c.text for c in row.cells[:2]] for row in rows if any("†" in c.text for c in row.cells)
    ]


@pytest.mark.parametrize("status", ["skipped", "failed"])
def test_no_lead_is_claimed_over_a_method_that_finished_some_cases(status):
    run = made_up(methods="corrupted, af, rigid")
    missed = run.scores.eval("scenario == 'light' and method == 'rigid' and case < 2")
    run.scores.loc[missed, ["status", "reason", "psnr"]] = status, "no", None
    assert marked(run) == [["heavy", "Rigid"]]
    notes = " ".join(first_table(run).notes)
    assert "among the methods that finished every case" in notes
    assert "No † is given in light," in notes


def test_an_outlier_gives_the_usual_loser_no_significant_lead():
    run = made_up(methods="corrupted, af", scenarios="light")
    run.scores.loc[0, "psnr"] = 80
    comparisons = all_comparisons(run)
    assert comparisons[["first", "p_holm"]].to_numpy().tolist() == [
        ["corrupted", pytest.approx(0.034, abs=1e-3)]
    ]
    assert marked(run) == []


def test_the_row_with_the_true_motion_is_called_that_and_does_not_compete():
    run = made_up(methods="corrupted, af, known_motion", scenarios="light")
    assert marked(run) == [["light", "AF"]]
    assert "Known motion (true motion)" in (markdown := to_markdown(first_table(run)))
    assert "bound" not in markdown


def test_a_scenario_outside_a_methods_model_is_named_beside_its_row():
    scenarios = "still, light, steps, multishot, pulsation, nodding, undersampled"
    run = made_up(methods="corrupted, im_moco, rigid", scenarios=scenarios)
    outside = tables.summary(run)["outside_model"]
    assert outside[outside != ""].to_dict() == {
        ("steps", "im_moco"): "lasting motion",
        ("multishot", "im_moco"): "lasting motion, interleaved shots",
        ("pulsation", "im_moco"): "lasting motion",
        ("pulsation", "rigid"): "non-rigid",
        ("nodding", "im_moco"): "lasting motion, through-plane",
        ("nodding", "rigid"): "through-plane",
        ("undersampled", "im_moco"): "lasting motion, undersampled",
    }
    assert "pulsation & Rigid & non-rigid & " in to_latex([first_table(run)])
    assert "Outside its model" not in to_markdown(first_table(made_up()))


def test_clinical_scenarios_are_described_and_marked():
    scenarios = "still_spin_echo, plain, unsettled, everything"
    run = made_up(methods="corrupted, af", scenarios=scenarios)
    assert [run.outside_model("af", name) for name in run.scenarios] == [
        "",
        "lasting motion, interleaved shots",
        "lasting motion",
        "lasting motion, through-plane, interleaved shots, motion within a shot, shot phases",
    ]
    paragraph = prose.methods_paragraph(run)
    assert "each return to within 0.5° and 0.5 mm of rest, within ±10° and ±1.72 mm" in paragraph
    assert "±2 mm, 16 interleaved shots, order withheld, several coils; " in paragraph
    assert (
        "moving during the echo trains, 8 to 32 interleaved shots, order withheld, T2 decay over "
        "160 ms with the central line at 20 to 60% of the train, shot phases of 0.3 rad, rough "
        "phase of 0.4 rad, several coils, coil noise correlated by 0.3, coil noise unequal 2-fold. "
        "Where the order was withheld"
    ) in paragraph
    assert "the reference is the still scan of the same sequence" in paragraph


def test_a_mistyped_kind_of_motion_is_named(project):
    project.add_method("mine", "MOTION_MODEL = ['nonrigid']\ndef correct(scan): ...")
    with pytest.raises(UserError, match=r"mine\.py.*Did you mean 'non-rigid'"):
        made_up(methods="mine")


def test_the_training_motion_and_nilearns_version_are_reported():
    training = {"movements": [5, 9], "rotation": 4, "translation": 1, "scales": [1, 2]}
    training["still_share"] = 0.25
    motion = {"mine": {"trajectory": "steps", "training": training}}
    run = made_up(methods="unet", scenarios="mine", motion=motion)
    notes = " ".join(first_table(run).notes)
    assert (
        "For mine: 5 to 9 sudden moves that stay, within ±4 or 8° and ±1 or 2 mm, no motion in "
        "25% of the scans."
    ) in notes
    assert "nilearn 0.1" in notes
    assert prose.describe_training(made_up(methods="corrupted")) == ""


def test_a_run_that_recorded_no_model_or_training_motion_claims_none():
    def forget(record):
        del record["methods"][1]["motion_model"], record["versions"]["nilearn"]
        del record["scenarios"][0]["training"], record["scenarios"][0]["settings"]["surrogate"]

    run = made_up(forget, methods="unet, im_moco", scenarios="steps")
    markdown = to_markdown(first_table(run))
    assert "steps: 2 to 4 sudden moves" in markdown
    assert not any(word in markdown for word in ("Outside", "were trained", "nilearn"))


def test_the_detector_gets_an_f1_only_where_the_label_varies():
    run = made_up(methods="af", scenarios="still, light, drift")
    lines = run.scores["scenario"].map({"still": 0, "light": 32, "drift": 127})
    run.scores["corrupted_lines"] = lines
    misses = 8 * (lines > 0)
    run.detector_scores = run.scores.assign(line_misses=misses, line_false_alarms=1)
    run.scores["line_f1"] = 1.0
    assert prose.describe_masks(run).endswith(
        "still: no line is corrupted, 1.0 false alarms per scan; "
        "light: F1 0.842 (precision 0.960, recall 0.750, F1 of flagging all 0.400); "
        "drift: nearly every line is corrupted, 8.0 missed per scan."
    )
    assert [row.cells[6].text for row in tables.detector(run).rows] == ["–", "0.842", "–"]
    assert [row.cells[0].text for row in tables.estimates(run).rows] == ["light"]


def test_times_and_commits_are_credited_to_what_made_the_rows():
    run = made_up(methods="corrupted, af")
    run.scores["hardware"] = run.scores["method"].map({"corrupted": "Old", "af": "New"})
    run.scores["commit"] = run.scores["method"].map({"corrupted": "0012", "af": "1e5"})
    assert "one core (Old; New)" in prose.describe_costs(run)
    run.scores["device"] = ["cpu" if x == "corrupted" else "H100" for x in run.scores.method]
    assert "on H100 (for Corrupted: one core" in prose.describe_costs(run)
    assert "(commit 0012 and 1e5)" in prose.methods_paragraph(run)


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("/home/ann/a.h5 is damaged.", "…/a.h5 is damaged."),
        ("No such file: '/home/Ann Lee'", "No such file: '…'"),
        ("In /home/Ann Lee's scans/w.pt, and /home/ann.", "In …/w.pt, and …."),
        ("w=~/ann/w.pt or file:///ann/w.pt (/ann)", "w=…/w.pt or …/w.pt (…)"),
        ("mm/s, 1 / 2, </b>, a/b.h5, https://example.org/a", None),
    ],
)
def test_only_absolute_paths_are_hidden(text, hidden):
    assert hide_paths(text) == (hidden or text)


def test_no_path_reaches_a_table_or_the_report(project):
    source = (
        "from mocobench import Skip\ndef correct(scan, weights='/secret/default.pt'):\n"
        "    raise (Skip if '/a/' in weights else OSError)(f'cannot use {weights}')"
    )
    project.add_method("mine", source)
    sweep = {"weights": ["/secret/a/w.pt", "/secret/b/w.pt"]}
    output = project.run(
        methods=["mine", "each"],
        variants={"each": {"method": "mine", "sweep": sweep}},
        note="From /secret/scans.",
        n_test=1,
        fails=True,
    )
    assert "cannot use /secret/b/w.pt" in output
    assert "each (weights=…/w.pt, no. 2)" in (project.out / "table1.md").read_text()
    for path in {*project.out.glob("*.*")} - {project.out / "run.json"}:
        assert "secret" not in path.read_text(), path
