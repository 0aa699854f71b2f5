import pytest
from pydantic import ValidationError

from mocobench.data.inventory import fingerprint
from mocobench.data.settings import DataSettings
from mocobench.errors import UserError
from tests.scan_files import heads, write_nifti


def test_the_fingerprint_follows_scans_and_the_manifest_alone(three_people):
    settings = DataSettings(folder=three_people)
    seen = [fingerprint(settings)]
    (three_people / "notes.txt").write_text("stray")
    assert fingerprint(settings) == seen[0]
    for change in (
        lambda: write_nifti(three_people / "new.nii", heads()),
        lambda: write_nifti(three_people / "new.nii", heads(0, 5)),
        lambda: (three_people / "Manifest.CSV").write_text("file\nsub-0"),
        lambda: (three_people / "Manifest.CSV").write_text("file\nsub-1"),
    ):
        change()
        seen.append(fingerprint(settings))
    assert len(set(seen)) == 5


def test_each_source_has_its_own_fingerprint():
    sources = ("phantom", "open-ms", "m4raw", "ixi")
    assert len({fingerprint(DataSettings(source=source)) for source in sources}) == 4


def test_folders_without_scans(tmp_path):
    def refuses(message, **settings):
        with pytest.raises(UserError, match=message):
            fingerprint(DataSettings(**settings))

    refuses("data=FOLDER", source="folder")
    refuses("nowhere does not exist", folder=tmp_path / "nowhere")
    refuses("holds no scans", folder=tmp_path)
    (tmp_path / "scans.zip").touch()
    refuses("scans.zip; unpack", folder=tmp_path)
    refuses("is a file", folder=tmp_path / "scans.zip")
    refuses("gone.csv does not exist", folder=tmp_path, manifest="gone.csv")
    (tmp_path / "a.nii").symlink_to("gone.nii")
    refuses("link to nothing: a.nii", folder=tmp_path)


@pytest.mark.parametrize(
    "settings", [{"matrix": 513}, {"height": (0.7, 0.4)}, {"split": (1, 1, 0)}, {"contrasts": []}]
)
def test_impossible_settings(settings):
    with pytest.raises(ValidationError, match=next(iter(settings))):
        DataSettings(**settings)
