import json
import re
import shutil

import pytest

from mocobench.cli import main
from mocobench.reporting.run import read_csv, write_csv


@pytest.fixture
def copy(smoke, tmp_path):
    return shutil.copytree(smoke, tmp_path / "copy", ignore=shutil.ignore_patterns("work"))


def test_it_shows_the_setting_and_the_scores_that_differ(smoke, copy, capsys):
    record, scores = json.loads((copy / "run.json").read_text()), read_csv(copy / "scores.csv")
    record["methods"][2]["candidates"][0]["steps"] = 99
    scores.loc[scores["method"] == "af", "psnr"] += 1.5
    (copy / "run.json").write_text(json.dumps(record))
    write_csv(scores, copy / "scores.csv")
    main(["compare", str(smoke), str(copy)])
    settings, differences = capsys.readouterr().out.split("## Scores")
    assert re.findall(r"\| (\S+) +\| (\d+) +\| (\d+)", settings) == [
        ("parameters.af.steps", "10", "99")
    ]
    assert differences.count("+1.50") == 2
    assert differences.count("identical") == 2 * 8 * 4 - 2


def test_a_table_that_was_cut_short_is_named(smoke, copy):
    (copy / "scores.csv").write_bytes((smoke / "scores.csv").read_bytes()[:-40])
    with pytest.raises(SystemExit, match=r"scores\.csv is damaged"):
        main(["compare", str(smoke), str(copy)])
