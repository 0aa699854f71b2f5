"""No run replaces, moves or deletes a file that it did not make."""

import os
import shutil

import pytest

from mocobench.core.files import read_json, write_json
from mocobench.errors import UserError
from mocobench.reporting.outputs import PLOTS
from mocobench.runs.output_folder import OutputFolder
from mocobench.runs.ownership import OUTPUT_NAME, outputs_in

OUTPUTS = ["figures/ranking.pdf", "report.html", "scores.csv", "table1.tex"]
USERS = [
    *("figures/mine.png", "figures/.partial-notes", ".partial-notes", "previous/table1.tex"),
    *("logs/mine.log", "work/lock", "work/shelf/notes", "work/train/mine.py", "table2.tex"),
]


def write(folder, names, text="mine"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def draft(folder, identity="a"):
    write(folder, OUTPUTS, f"of run {identity}")
    record = {"identity": identity, "settings": {}, "methods": [], "versions": {}}
    write_json(folder / "run.json", record)
    return folder


@pytest.fixture
def finished(tmp_path):
    folder = OutputFolder(tmp_path / "out")
    folder.publish(draft(tmp_path / "draft"))
    return folder


@pytest.mark.parametrize("options", [[], ["-n"]])
def test_a_clash_stops_the_run_before_anything_is_written(options, project):
    write(project.out, [*OUTPUTS, *USERS, "run.json"])
    before = contents(project.out)
    assert f"{', '.join(OUTPUTS)}, run.json. Move" in project.run(*options, fails=True)
    assert contents(project.out) == before


def test_runs_leave_the_users_files_where_they_are(project):
    write(project.out, USERS)
    project.run()
    first = {name: (project.out / name).read_bytes() for name in outputs_in(project.out)}

    write(project.out, ["table1.md"], "edited")
    assert "Nothing to be done" in project.run()
    assert "edited since: table1.md." in project.run(note="Another.", fails=True)
    (project.out / "table1.md").write_bytes(first["table1.md"])

    project.run(note="Another.")
    (earlier,) = project.out.glob("previous/2*")
    assert contents(earlier) == first
    assert [(project.out / name).read_text() for name in USERS] == ["mine"] * len(USERS)


@pytest.mark.parametrize("text", ["[1]", "3", '{"format_version": 1}', '{"format_version": "a"}'])
def test_another_programs_run_json_is_not_taken_for_ours(text, tmp_path):
    write(tmp_path, ["run.json"], text)
    with pytest.raises(UserError, match=r"did not make.*: run\.json"):
        OutputFolder(tmp_path).refuse_clashes()


@pytest.mark.parametrize("name", ["figures", "previous", "logs", "work", "work/train"])
def test_a_file_in_a_folders_place_is_named(name, tmp_path):
    write(tmp_path, [name])
    with pytest.raises(UserError, match=f"{name} is a file"):
        OutputFolder(tmp_path)


@pytest.mark.parametrize("name", [*OUTPUTS, "detector.csv", "figures/severity.png", "run.json"])
def test_a_file_edited_or_added_later_is_neither_moved_nor_replaced(name, finished, tmp_path):
    if name == "run.json":
        write_json(finished.path / name, read_json(finished.path / name) | {"remark": "mine"})
    else:
        write(finished.path, [name])
    before = contents(finished.path)
    for action in (finished.set_aside, lambda: finished.publish(draft(tmp_path / "next"))):
        with pytest.raises(UserError, match=f"edited since: {name}"):
            action()
    assert contents(finished.path) == before


def test_every_figure_has_a_name_that_is_guarded():
    assert all(OUTPUT_NAME.fullmatch(f"figures/{plot.__name__}.pdf") for plot in PLOTS)


def test_a_link_is_the_users_even_if_it_leads_nowhere(tmp_path):
    (tmp_path / "table1.tex").symlink_to("nowhere")
    with pytest.raises(UserError, match=r"table1\.tex"):
        OutputFolder(tmp_path).refuse_clashes()


def test_earlier_tables_that_were_copied_back_replace_none_in_previous(finished):
    earlier = finished.set_aside()
    shutil.copytree(earlier, finished.path, dirs_exist_ok=True)
    write(earlier, ["table1.tex"])
    assert finished.set_aside() != earlier
    assert (earlier / "table1.tex").read_text() == "mine"


@pytest.mark.parametrize("stored", [[], ["work/report/a.json"]])
def test_a_run_that_noted_no_checksums_owns_what_is_as_old_as_it(stored, tmp_path):
    write(draft(tmp_path), [*stored, "figures/mine.png"])
    folder, table = OutputFolder(tmp_path), tmp_path / "table1.tex"
    made = table.stat().st_mtime
    os.utime(table, (made + 3600,) * 2)
    with pytest.raises(UserError, match=r"edited since: table1\.tex\."):
        folder.set_aside()
    os.utime(table, (made,) * 2)
    assert contents(folder.set_aside()).keys() == {*OUTPUTS, "run.json"}
    assert (tmp_path / "figures/mine.png").exists()
