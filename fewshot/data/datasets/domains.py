"""EuroSAT (Helber et al. 2019) and PACS (Li et al. 2017): few classes, in other domains than photos of objects."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from fewshot.data.benchmark import Benchmark
from fewshot.data.dataset import ImageSize
from fewshot.data.download import Download
from fewshot.data.folders import class_folders, images_by_class, is_image, near, reading
from fewshot.data.preprocessing import Preprocessing
from fewshot.data.source import Picture, Source, files_source

_ARCHIVE = "EuroSAT_RGB.zip"
# The names in words are those that Zhou et al. 2022 give to a text encoder.
_LAND = {
    **{"AnnualCrop": "Annual Crop Land", "Forest": "Forest", "HerbaceousVegetation": "Herbaceous Vegetation Land"},
    **{"Highway": "Highway or Road", "Industrial": "Industrial Buildings", "Pasture": "Pasture Land"},
    **{"PermanentCrop": "Permanent Crop Land", "Residential": "Residential Buildings"},
    **{"River": "River", "SeaLake": "Sea or Lake"},
}
_OBJECTS = ("dog", "elephant", "giraffe", "guitar", "horse", "house", "person")


@dataclass(kw_only=True)
class EuroSAT(Benchmark):
    image_size: ImageSize = 64

    name = "eurosat"
    images_per_class, most_images_per_class = 2000, 3000
    accepted = f"{_ARCHIVE}, or its folders of JPEG files"
    downloads = (Download("https://zenodo.org/records/7711810/files", _ARCHIVE, "f46e308c4d50d4bf32fedad2d3d62f3b"),)

    def splits(self) -> dict[str, list[str]]:
        return {"test": list(_LAND.values())}

    def recognise(self, root: Path, download_dir: Path) -> Source | None:
        if folders := class_folders(root, _LAND):
            return files_source("class_folders", {_LAND[name]: own for name, own in images_by_class(folders).items()})
        archives = near(root, _ARCHIVE, "EuroSAT.zip")
        return Source("zip", archives[:1], lambda: _packed(archives[0])) if archives else None


@dataclass(kw_only=True)
class PACS(Benchmark):
    image_size: ImageSize | None = None  # null: a pretrained backbone's own size, else 84
    domain: Literal["photo", "art_painting", "cartoon", "sketch"] = "sketch"

    name = "pacs"
    other_folder_names = ("PACS",)
    images_per_class, most_images_per_class = 80, 816
    accepted = "a folder for each domain, with a folder of images for each class"

    def preprocessing(self) -> Preprocessing:
        return Preprocessing(size=self.image_size or 84, mean=self.mean, std=self.std)

    def splits(self) -> dict[str, list[str]]:
        return {"test": list(_OBJECTS)}

    def recognise(self, root: Path, download_dir: Path) -> Source | None:
        folders = [own for domain in class_folders(root, [self.domain])[:1] for own in class_folders(domain, _OBJECTS)]
        return files_source("class_folders", images_by_class(folders)) if folders else None


def _packed(path: Path) -> Iterator[Picture]:
    with reading(path), zipfile.ZipFile(path) as archive:
        for member in map(PurePosixPath, archive.namelist()):
            if is_image(member) and member.parent.name in _LAND:
                yield Picture(_LAND[member.parent.name], archive.read(str(member)), f"{member} in {path}")
