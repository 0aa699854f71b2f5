import shutil
import subprocess

import pandas as pd
import pytest

from mocobench.reporting.comparisons import all_comparisons
from mocobench.reporting.latex import to_latex
from mocobench.reporting.markdown import to_markdown
from mocobench.reporting.run import Run, read_csv, write_csv
from mocobench.reporting.tables import table_1

AWKWARD = ["my_net&co", r"50% #1 {a} ~^ \input{x} $", "[a] | <b> *c*", "Müller–Ω 网"]
PAPER = r"\documentclass{article}\begin{document}Before \input{table1} After\end{document}"


def first_table(run):
    return table_1(run, all_comparisons(run))


@pytest.fixture
def awkward_table(smoke):
    run = Run(smoke)
    for name, title in zip(run.methods, AWKWARD, strict=False):
        run.methods[name] = run.methods[name].model_copy(update={"title": title})
    return first_table(run)


@pytest.mark.skipif(
    not shutil.which("pdflatex") or not shutil.which("pdftotext"), reason="needs LaTeX"
)
@pytest.mark.parametrize("document", ["table1", "paper"])
def test_latex_compiles_alone_and_inside_a_paper(document, awkward_table, tmp_path):
    (tmp_path / "table1.tex").write_text(to_latex([awkward_table]))
    (tmp_path / "paper.tex").write_text(PAPER)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", document]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert run.returncode == 0, run.stdout
    text = subprocess.check_output(["pdftotext", f"{document}.pdf", "-"], cwd=tmp_path, text=True)
    assert "net&co" in text
    assert "50% #1" in text
    assert ("After" in text) == (document == "paper")


def test_markdown_keeps_a_title_in_its_cell(awkward_table):
    markdown = to_markdown(awkward_table)
    assert "| my_net&co " in markdown
    assert r"\[a\] \| \<b\> \*c\*" in markdown


def test_csv_holds_no_formula_and_reads_back_the_same(tmp_path):
    table = pd.DataFrame(
        {"method": ["=1+1", "-x", "'a", "NA", 'a,"b'], "psnr": -0.1}
        | {"case_id": "0012", "commit": "1e5", "format_version": 1}
    )
    write_csv(table, tmp_path / "a.csv")
    assert "\n'=1+1,-0.1," in (tmp_path / "a.csv").read_text()
    pd.testing.assert_frame_equal(read_csv(tmp_path / "a.csv"), table)


@pytest.mark.parametrize(("subjects", "mark"), [(12, "†"), (4, "")])
def test_the_best_is_bold_and_marked_only_with_enough_subjects(subjects, mark, smoke):
    run = Run(smoke)
    one_case = run.scores[run.scores["case"] == "test-0000"]
    # The true motion scores higher still, but does not compete.
    lead = one_case["method"].map({"af": 1, "known_motion": 2}).fillna(0)
    scores = pd.concat(
        one_case.assign(case=str(n), subject=str(n), psnr=30 + lead * (n + 1))
        for n in range(subjects)
    )
    run.scores = scores.reset_index(drop=True)
    table = first_table(run)
    column = table.headings.index("PSNR (dB) ↑")
    bold = [
        (row.cells[1].text, row.cells[column].text) for row in table.rows if row.cells[column].bold
    ]
    assert [title for title, _ in bold] == ["AF", "AF"]
    assert {text.lstrip("0123456789. ±") for _, text in bold} == {mark}
