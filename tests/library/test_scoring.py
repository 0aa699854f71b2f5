import numpy as np
import pytest

from mocobench import Run, UserError, score
from tests.helpers import phantom

METRICS = ["vif", "haarpsi", "psnr", "ssim"]


def test_it_gives_the_numbers_of_a_run(smoke):
    run = Run(smoke)
    for row in run.scores.query("method == 'af'").itertuples():
        image = run.result(row.method, row.scenario, row.case).image
        scores = score(image, run.case(row.scenario, row.case).reference)
        assert scores == pytest.approx({name: getattr(row, name) for name in METRICS}, rel=1e-9)


def test_the_protocol_and_a_users_metric_can_be_chosen(project):
    project.add_method("level", "def score(image): return image.max()", kind="metrics")
    reference = np.abs(phantom().image)
    assert score(reference / 2, reference, metrics=["level"]) == {"level": 1}
    assert score(reference / 2, reference, metrics=["level"], protocol="masked") == {"level": 0.5}
    shifted, options = np.roll(reference, 2, 0), {"metrics": ["mae"], "protocol": "masked"}
    registered = score(shifted, reference, registration=True, **options)
    assert registered["mae"] < score(shifted, reference, **options)["mae"] / 10


def test_a_flat_reference_is_refused():
    with pytest.raises(UserError, match="reference is flat"):
        score(phantom().image, np.ones((64, 64)), metrics=["psnr"])


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((64, 60), {}, "on the same pixels"),
        ((64, 64), {}, "too small for VIF. Give 82 pixels"),
        ((64, 64), {"metrics": ["psrn"]}, "Did you mean 'psnr'"),
        ((64, 64), {"metrics": ["mae"], "protocol": "mask"}, "'masked' or 'percentile'"),
    ],
)
def test_what_cannot_be_scored_is_named(shape, options, message):
    with pytest.raises(UserError, match=message):
        score(np.ones(shape), phantom().image, **options)
