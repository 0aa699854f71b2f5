from mocobench.reporting.difference import score_difference, settings_difference
from tests.reporting.made_up import made_up

SMALL = {"methods": "corrupted, af", "scenarios": "light, heavy"}


def texts(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def forget(record):
    """Leave out what an earlier release would not have recorded."""
    del record["versions"]["nilearn"], record["settings"]["reuse"], record["settings"]["mask"]
    for scenario in record["scenarios"]:
        del scenario["training"], scenario["settings"]["still_share"]
    af = record["methods"][1]
    del af["candidates"][0]["learning_rate"], af["defaults"]["learning_rate"]


def test_what_one_run_did_not_record_differs_only_away_from_its_default():
    earlier = made_up(forget, **SMALL)
    assert settings_difference(earlier, made_up(**SMALL)).notes == [
        "None.",
        "A did not record the motion that networks were trained on.",
    ]
    changes = {"parameters": {"af": {"learning_rate": 7}}, "motion": {"light": {"still_share": 1}}}
    assert texts(settings_difference(earlier, made_up(**SMALL, **changes, mask="oracle"))) == [
        ["motion.light.still_share", "0.0", "1.0"],
        ["mask", "–", "oracle"],
        ["parameters.af.learning_rate", "–", "7.0"],
    ]


def test_cases_are_paired_by_identity_and_the_rest_are_counted():
    first, second = made_up(**SMALL), made_up(**SMALL)
    first.scores["case_id"] = first.scores["scenario"] + first.scores["case"].astype(str)
    second.scores["case_id"] = first.scores["case_id"].replace({"heavy3": "new", "heavy4": "other"})
    second.scores[["case", "subject"]] = 11 - second.scores[["case", "subject"]]
    table = score_difference(first, second)
    assert texts(table) == [
        ["light", "Corrupted", "12", "identical"],
        ["light", "AF", "12", "identical"],
        ["heavy", "Corrupted", "10", "identical"],
        ["heavy", "AF", "10", "identical"],
    ]
    assert table.notes[-1].endswith("left out. heavy: 2 cases only in A and 2 only in B.")


def test_a_run_without_identities_is_paired_by_slice():
    first, second = made_up(**SMALL), made_up(**SMALL)
    second.scores["case_id"] = "x" + second.scores["case"].astype(str)
    assert {tuple(row[2:]) for row in texts(score_difference(first, second))} == {
        ("12", "identical")
    }
