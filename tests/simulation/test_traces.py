import numpy as np
import pytest

from mocobench.errors import UserError
from mocobench.simulation.traces import read_trace
from mocobench.simulation.trajectories import draw_trajectory
from tests.helpers import phantom_case, scenario

# x, y and z in mm, then the rotations about them: 1°, 2° and 3°.
MOVED = [0.5, -1.5, 2.0, *np.radians([1, 2, 3])]
POSE = [3, 1.5, 0.5, -1, -2, 2.0]


def rows(values, separator="  "):
    return "".join(separator.join(map(str, row)) + "\n" for row in (np.zeros(len(values)), values))


FILES = {
    "rp_scan.txt": rows(MOVED),
    "scan.par": rows(MOVED[3:] + MOVED[:3]),
    "confounds.tsv": "dvars\trot_x\trot_y\trot_z\ttrans_x\ttrans_y\ttrans_z\n"
    + "".join(f"n/a\t{row}\n" for row in rows(MOVED[3:] + MOVED[:3], "\t").splitlines()),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")])
def test_each_format_gives_its_poses_in_degrees_and_millimetres(name, saved, tmp_path):
    (tmp_path / name).write_bytes(saved(FILES[name]).encode())
    assert read_trace(tmp_path / name) == pytest.approx(np.array([[0] * 6, POSE]))


def test_a_trace_plays_from_the_first_line_to_the_last(tmp_path):
    (tmp_path / "rp.txt").write_text(FILES["rp_scan.txt"])
    options = {"scales": [1], "reference_pose": "rest", "through_plane": True}
    case = phantom_case("measured", matrix=32, trace=str(tmp_path / "rp.txt"), **options)
    expected = np.outer(np.linspace(0, 1, 32), POSE)
    assert case.motion.states()[:, :6].numpy() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.par", rows(MOVED), "too large to be radians"),
        ("a.txt", rows(MOVED[:5]), "six finite numbers"),
        ("a.txt", rows([np.nan] * 6), "six finite numbers"),
        ("a.txt", "", "fewer than two rows"),
        ("a.tsv", rows(MOVED, "\t"), "lacks the tab-separated columns trans_x"),
    ],
)
def test_a_bad_trace_is_named_with_its_cause(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=cause) as error:
        read_trace(tmp_path / name)
    assert name in str(error.value)


def test_training_sees_motion_as_large_as_the_trace_but_never_the_trace():
    measured, random = scenario("measured"), np.random.default_rng(0)
    scored = draw_trajectory(measured, 200, random)[:, 0]
    trained = [draw_trajectory(measured.for_training(), 200, random)[:, 0] for _ in range(100)]
    correlations = np.corrcoef([scored, *trained])[0, 1:]
    assert np.std(trained, axis=1).mean() == pytest.approx(scored.std(), rel=0.1)
    assert abs(correlations.mean()) < 0.15
    assert correlations.max() < 0.95
