"""The paper's protocol, turned down, on files in fastMRI's layout."""

import re

import nibabel
import numpy as np
import pytest
from skimage.transform import resize

from mocobench.config import load_settings
from tests.scan_files import heads, write_fastmri

SMALL_NETWORK = {"channels": 2, "poolings": 2, "train_steps": 3}
SMALL_FIT = {"steps": 3, "levels": 2, "log2_table_size": 10}


@pytest.fixture
def volumes(request):
    """The real T2 scans where they are at hand, and drawn heads otherwise."""
    try:
        folder = request.getfixturevalue("real_data") / "open-ms"
    except pytest.skip.Exception:
        return [heads(seed, 2, (320, 320)) for seed in range(3)]
    scans = [nibabel.load(path).get_fdata().T for path in sorted(folder.glob("*/study1_T2W*"))]
    return [resize(scan[len(scan) // 2 :][:2] / scan.max(), (2, 320, 320)) for scan in scans]


def test_it_runs_end_to_end_beside_the_papers_figures(project, volumes):
    for number, images in enumerate(volumes):
        path = f"fastMRI/file_brain_AXT2_200_{number}.h5"
        write_fastmri(path, images.astype(np.float32), patient=f"Secret-{number}")
    networks = {"detector": SMALL_NETWORK, "unet": SMALL_NETWORK}
    fits = {"af": {"steps": 3}, "im_moco": SMALL_FIT, "ddo_in": SMALL_FIT}
    command = [
        "preset=paper",
        "data=fastMRI",
        "n_train=1",
        "n_test=1",
        f"parameters={networks | fits}",
    ]
    output = project.run(*command, base={"out": "out"})

    assert re.search(r"Expect roughly \d+ min, with 2 at a time", output)
    psnr = project.scores()["psnr"]
    assert psnr.notna().sum() == 10
    gap = psnr["light", "ddo_in", "test-0000"] - 38.68
    assert "The paper's figures" in output
    assert f"38.68 ± 4.88 ({gap:+.2f})" in output
    for path in project.out.glob("*.*"):
        assert not re.search("Secret|file_brain|prøject", path.read_text()), path


def test_it_has_the_settings_of_the_released_code():
    settings = load_settings({"preset": "paper"})
    light, heavy = settings.motion["light"], settings.motion["heavy"]
    assert (light.movements, heavy.movements) == ((6, 9), (16, 19))
    assert light.for_training() == heavy.for_training()
    assert light.for_training().movements == (5, 19)
    assert settings.dataset.min_width == 320
    assert settings.parameters["detector"]["warm_restarts"]
    assert not any(settings.parameters[name]["hash_finest"] for name in ("im_moco", "ddo_in"))
