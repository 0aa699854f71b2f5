import numpy as np
import pytest

from mocobench.errors import UserError
from mocobench.tracks.simulated.traces import read_trace
from mocobench.tracks.simulated.trajectories import draw_trajectory
from tests.helpers import phantom_case, scenario

# x, y and z in mm, then the rotations about them: 1°, 2° and 3°.
MOVED = [0.5, -1.5, 2.0, *np.radians([1, 2, 3])]
POSE = [3, 1.5, 0.5, -1, -2, 2.0]


def rows(values, separator="  "):
    return "".join(separator.join(map(str, row)) + "\n" for row in (np.zeros(len(values)), values))


FILES = {
    "rp_scan.txt": rows(MOVED),
    "scan.par": rows(MOVED[3:] + MOVED[:3]),
    "dfile.1D": "# roll pitch yaw dS dL dP\n" + rows([3, 1, 2, 2.0, 0.5, -1.5]),
    "confounds.tsv": "dvars\trot_x\trot_y\trot_z\ttrans_x\ttrans_y\ttrans_z\n"
    + "".join(f"#N/A\t{row}\n" for row in rows(MOVED[3:] + MOVED[:3], "\t").splitlines()),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")])
def test_each_format_gives_its_poses_in_degrees_and_millimetres(name, saved, tmp_path):
    (tmp_path / name).write_bytes(saved(FILES[name]).encode())
    assert read_trace(tmp_path / name) == pytest.approx(np.array([[0] * 6, POSE]))


def test_a_trace_plays_from_the_first_line_to_the_last(tmp_path):
    (tmp_path / "a.txt").write_text(rows([1, 2, 3, *MOVED[:3]]))
    options = {"scales": [1], "reference_pose": "rest", "through_plane": True}
    options |= {"trace_format": "fsl", "trace_units": "degrees"}
    case = phantom_case("measured", matrix=32, trace=str(tmp_path / "a.txt"), **options)
    expected = np.outer(np.linspace(0, 1, 32), POSE)
    assert case.motion.states()[:, :6].numpy() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", FILES["scan.par"], "does not say which tool wrote it. Set trace_format"),
        ("a.par", rows(MOVED), "no head coil allows"),
        ("rp_a.txt", rows(MOVED[:5]), "line 1 has 5 columns, not 6"),
        ("aff12.1D", rows(MOVED * 2), "line 1 has 12 columns, not 6"),
        ("rp_a.txt", rows([np.nan] * 6), "line 2 holds 'nan'"),
        ("a.1D", FILES["dfile.1D"] + "#N/A 0 0 0 0 0", "line 4 holds '#N/A'"),
        ("a.tsv", FILES["confounds.tsv"].replace("-1.5", "#REF!"), "line 3 holds '#REF!'"),
        ("a.tsv", FILES["confounds.tsv"].replace("-1.5", ""), "line 3 holds ''"),
        ("a.tsv", FILES["confounds.tsv"].replace("#N/A\t", "", 1), "line 2 has 6 columns, not 7"),
        ("rp_a.txt", "", "fewer than two poses"),
        ("a.tsv", 2 * rows(MOVED, "\t"), "must name each of trans_x"),
    ],
)
def test_a_bad_trace_is_named_with_its_cause(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=cause) as error:
        read_trace(tmp_path / name)
    assert name in str(error.value)


@pytest.mark.parametrize("size", [0.1, 1, 10])
@pytest.mark.parametrize("name", ["rp_a.txt", "a.par", "a.1D"])
@pytest.mark.parametrize("units", ["radians", "degrees"])
@pytest.mark.parametrize("turns_first", [False, True])
def test_under_any_name_a_trace_has_its_true_size_or_is_refused(
    size, name, units, turns_first, tmp_path
):
    shifts, turns = size * np.array([[0.4, 0.5, 0.3], [0.4, 0.3, 0.2]])
    turns = np.radians(turns) if units == "radians" else turns
    path = tmp_path / name
    path.write_text(rows([*turns, *shifts] if turns_first else [*shifts, *turns]))
    written_by = {(False, "radians"): "rp_a.txt", (True, "radians"): "a.par"}
    # Degrees and millimetres are alike in size, so only the name gives their order.
    if name == written_by.get((turns_first, units), "a.1D"):
        poses = np.sort(abs(read_trace(path)[1]))
        assert poses == pytest.approx(size * np.array([0.2, 0.3, 0.3, 0.4, 0.4, 0.5]))
    else:
        with pytest.raises(UserError, match=r"trace_format .* and trace_units"):
            read_trace(path)


def test_unusual_motion_is_read_once_format_and_units_are_stated(tmp_path):
    path = tmp_path / "rp_a.txt"
    path.write_text(rows([0, 0, 0, 0, 0, 0.4]))
    with pytest.raises(UserError, match=r"turns the head 23°.*set both"):
        read_trace(path, "spm")
    assert read_trace(path, "spm", "degrees")[1, 0] == 0.4
    assert read_trace(path, "spm", "radians")[1, 0] == pytest.approx(22.92, abs=0.01)


def test_training_sees_motion_as_large_as_the_trace_but_never_the_trace():
    measured, random = scenario("measured"), np.random.default_rng(0)
    scored = draw_trajectory(measured, 200, random)[:, 0]
    trained = [draw_trajectory(measured.for_training(), 200, random)[:, 0] for _ in range(100)]
    correlations = np.corrcoef([scored, *trained])[0, 1:]
    assert np.std(trained, axis=1).mean() == pytest.approx(scored.std(), rel=0.1)
    assert abs(correlations.mean()) < 0.15
    assert correlations.max() < 0.95
