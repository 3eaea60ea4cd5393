"""On stand-ins with the layouts of the real archives."""

import pickle
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fewshot import UsageError
from fewshot.data.datasets.cifar_fs import FC100, CifarFS
from fewshot.data.datasets.fine_grained import CUB, Aircraft
from fewshot.data.datasets.tiered_imagenet import TieredImageNet
from tests.support import assert_holds, coloured_classes, loaded, noise, save_image

FRAMED = np.pad(np.full((16, 24, 3), 255, np.uint8), ((8, 16), (16, 8), (0, 0)))  # white from (16, 8) to (40, 24)


@pytest.mark.parametrize(
    ("dataset", "sizes"),
    [
        (CUB(), [100, 50, 50]),
        (CUB(split="meta_dataset"), [140, 30, 30]),
        (Aircraft(), [70, 15, 15]),
        (TieredImageNet(), [351, 97, 160]),
        (FC100(), [60, 20, 20]),
    ],
)
def test_the_splits_have_their_papers_sizes_and_share_no_class(dataset, sizes):
    splits = dataset.splits()
    assert [len(splits[name]) for name in ("train", "val", "test")] == sizes
    assert len({name for names in splits.values() for name in names}) == sum(sizes)


def test_fc100_has_the_classes_of_cifar_fs():
    assert set().union(*FC100().splits().values()) == set().union(*CifarFS().splits().values())


@pytest.mark.parametrize("crop", [True, False])
def test_cub(tmp_path, crop):
    for folder in ("images", "segmentations"):
        save_image(Path("cub/CUB_200_2011", folder, "004.Groove_billed_Ani/Ani_1.png"), FRAMED)
    Path("cub/CUB_200_2011/images.txt").write_text("7 004.Groove_billed_Ani/Ani_1.png\n")
    Path("cub/CUB_200_2011/bounding_boxes.txt").write_text("7 16.0 8.0 24.0 16.0\n")
    data = loaded(CUB(root=tmp_path / "cub", crop=crop, allow_incomplete=True), tmp_path)
    assert (data.splits["test"].classes, len(data.pixels)) == (["004.Groove_billed_Ani"], 1)
    assert data.pixels.min() == 255 * crop


def test_aircraft(tmp_path):
    folder = Path("planes/fgvc-aircraft-2013b/data")
    for stem in ("001", "002"):
        save_image(folder / f"images/{stem}.jpg", FRAMED)
    (folder / "images_variant_trainval.txt").write_text("001 F/A-18\n")
    (folder / "images_variant_test.txt").write_text("002 Boeing 717\n003 Spitfire\n")
    (folder / "images_box.txt").write_text("001 17 9 40 24\n002 17 9 40 24\n")
    data = loaded(Aircraft(root=tmp_path / "planes", allow_incomplete=True), tmp_path)
    assert (data.splits["train"].classes, data.splits["test"].classes) == (["F/A-18"], ["Boeing 717"])
    assert data.pixels.min() > 240
    assert "1 listed images are missing" in data.caveats[0]


def test_tiered_imagenet_leaves_imagenets_own_validation_images_out(tmp_path):
    coloured_classes("ilsvrc/train", ["n01530575", "n01440764", "n09999999"], 3)
    coloured_classes("ilsvrc/val", ["n01530575", "n01440764"], 1)
    data = loaded(TieredImageNet(root=tmp_path / "ilsvrc", allow_incomplete=True), tmp_path)
    assert [data.splits[name].sizes.tolist() for name in ("train", "test")] == [[3], [3]]


def test_without_a_copy_the_message_says_what_to_put_where(tmp_path):
    with pytest.raises(UsageError, match=r"Put CUB_200_2011\.tgz, or the folder"):
        loaded(CUB(download=False), tmp_path)


@pytest.mark.parametrize("images", ["images_png.pkl", "images.npz"])
def test_tiered_imagenet_as_it_is_passed_around(tmp_path, images):
    pixels, folder = [noise(seed, 84) for seed in range(4)], tmp_path / "tiered-imagenet"
    folder.mkdir()
    labels = {"label_specific": np.array([1, 0, 1, 0])} if "png" in images else {"labels": [449, 448, 449, 448]}
    (folder / "test_labels.pkl").write_bytes(pickle.dumps(labels))
    if "png" in images:
        [Image.fromarray(each).save(f"{number}.png") for number, each in enumerate(pixels)]
        encoded = [np.fromfile(f"{number}.png", np.uint8)[:, None] for number in range(4)]
        (folder / f"test_{images}").write_bytes(pickle.dumps(encoded))
    else:
        np.savez(folder / f"test_{images}", images=np.stack(pixels)[..., ::-1])
    data = loaded(TieredImageNet(root=tmp_path, allow_incomplete=True), tmp_path)
    assert_holds(
        data, {"train": {}, "val": {}, "test": {"tiered_test_000": pixels[1::2], "tiered_test_001": pixels[::2]}}
    )
    (folder / "test_labels.pkl").write_bytes(pickle.dumps(Path()))
    with pytest.raises(UsageError, match="asks to run"):
        loaded(TieredImageNet(root=tmp_path, allow_incomplete=True), tmp_path)


def test_cub_is_fetched_and_unpacked(tmp_path, monkeypatch):
    save_image(Path("CUB_200_2011/images/004.Groove_billed_Ani/Ani_1.png"), FRAMED)
    Path("mirror").mkdir()
    with tarfile.open("mirror/CUB_200_2011.tgz", "w:gz") as archive:
        archive.add("CUB_200_2011")
    monkeypatch.setattr(CUB, "downloads", [replace(CUB.downloads[0], md5=None)])
    data = loaded(CUB(root=tmp_path / "cub", mirror=(tmp_path / "mirror").as_uri(), allow_incomplete=True), tmp_path)
    assert data.splits["test"].classes == ["004.Groove_billed_Ani"]
