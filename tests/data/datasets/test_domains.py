import shutil
from pathlib import Path

import pytest

from tests.support import coloured_classes, experiment_of

LAND = ["AnnualCrop", "Highway", "SeaLake"]
PIXELS = ("backbone=pixels", "dataset.image_size=4", "dataset.allow_incomplete=true", "dataset.download=false")


def test_eurosat_as_its_archive_and_as_folders_is_the_same_under_names_in_words():
    coloured_classes("unpacked/EuroSAT_RGB", LAND, 3)
    shutil.make_archive("packed/EuroSAT_RGB", "zip", "unpacked")
    one, other = (
        experiment_of("dataset=eurosat", f"dataset.root={root}", *PIXELS).data for root in ("packed", "unpacked")
    )
    assert one.fingerprint == other.fingerprint and (one.layout, other.layout) == ("zip", "class_folders")
    assert one.splits["test"].classes == ["Annual Crop Land", "Highway or Road", "Sea or Lake"]


@pytest.mark.parametrize(("domain", "images"), [("photo", 2), ("sketch", 3)])
def test_each_domain_of_pacs_is_a_data_set_of_its_own(domain, images):
    for name, count in (("photo", 2), ("sketch", 3)):
        coloured_classes(Path("PACS", "kfold", name), ["dog", "house"], count)
    experiment = experiment_of("dataset=pacs", "data_dir=.", f"dataset.domain={domain}", *PIXELS)
    assert (experiment.data.splits["test"].sizes.tolist(), experiment.settings.data_name) == (
        [images] * 2,
        f"pacs {domain}",
    )
