import pytest
from pydantic import ValidationError

from mocobench.data.inventory import check_sources, telling_files
from mocobench.data.settings import DataSettings
from mocobench.errors import UserError


def test_a_catalog_depends_on_scans_sidecars_and_the_manifest_alone(three_people):
    scans = telling_files(three_people)
    for name in ("notes.txt", "Manifest.CSV", "a.json"):
        (three_people / name).write_text("text")
    assert telling_files(three_people) == [*scans, "Manifest.CSV", "a.json"]


def test_folders_without_scans(tmp_path):
    def refuses(message, **settings):
        with pytest.raises(UserError, match=message):
            check_sources(DataSettings(**settings))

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
