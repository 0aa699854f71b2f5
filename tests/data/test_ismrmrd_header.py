import subprocess
import sys

import h5py
import numpy as np
import pytest

from mocobench.data.formats.fastmri import FastMriVolume
from mocobench.data.formats.ismrmrd_header import read_header
from mocobench.data.formats.opening import blaming
from mocobench.errors import UserError
from tests.scan_files import write_kspace

ENCODED = "<encodedSpace><fieldOfView_mm><x>96</x><y>20</y></fieldOfView_mm></encodedSpace>"
RECON = "<reconSpace><matrixSize>{}</matrixSize></reconSpace>"


def geometry(folder, encoding, root="<ismrmrdHeader>"):
    path = write_kspace(folder / "a.h5", np.ones((1, 48, 40), np.complex64))
    with h5py.File(path, "r+") as file:
        del file["ismrmrd_header"]
        file["ismrmrd_header"] = f"{root}<encoding>{encoding}</encoding></ismrmrdHeader>"
    with blaming(path):
        volume = FastMriVolume(path)
    return volume.recon_shape, volume.spacing


@pytest.mark.parametrize("namespace", ["", "http://www.ismrm.org/ISMRMRD", "urn:other"])
@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("", ((48, 40), (1, 1))),
        (ENCODED, ((48, 40), (2, 0.5))),
        (RECON.format("<x>32</x>") + "<ours><x>1</x></ours>", ((32, 40), (1, 1))),
        (RECON.format("<x/><y> 36.0 </y>"), ((48, 36), (1, 1))),
    ],
)
def test_a_partial_header_gives_what_it_has(tmp_path, namespace, encoding, expected):
    assert geometry(tmp_path, encoding, f'<ismrmrdHeader xmlns="{namespace}">') == expected


@pytest.mark.parametrize("encoding", ["<unclosed>", RECON.format("<x>many</x>")])
def test_a_broken_header_names_its_file(tmp_path, encoding):
    with pytest.raises(UserError, match=r"a\.h5"):
        geometry(tmp_path, encoding)


def test_m4raws_own_header_reads(real_data):
    header = read_header((real_data / "scanner-files" / "m4raw_header.xml").read_bytes())
    assert header.encoding[0].reconSpace.fieldOfView_mm.x == 240
    assert header.sequenceParameters.TE == [128]


def test_reading_a_header_leaves_the_warning_filters_alone():
    code = (
        "import warnings; from mocobench.data.formats.ismrmrd_header import read_header;"
        "before = warnings.filters[:]; read_header('<a/>'); assert warnings.filters == before"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
