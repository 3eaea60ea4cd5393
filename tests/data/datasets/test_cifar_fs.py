import pickle
import shutil

import numpy as np
import pytest

from fewshot.data.datasets.cifar_fs import CifarFS
from fewshot.data.session_lists import listed_sessions
from tests.data.datasets import layouts
from tests.support import assert_holds, experiment_of, loaded, noise

IMAGES = layouts.generated(CifarFS, size=32)
IMAGES["train"]["train"] = [noise(1000 + seed, 32) for seed in range(4)]  # the vehicle


def unpacked(root, images):
    entries = [entry for classes in images.values() for entry in layouts.flat(classes)]
    names = sorted({name for name, _, _ in entries})
    parts = {"meta": {"fine_label_names": names}}
    for offset, part in enumerate(("train", "test")):
        planes = np.stack([image.transpose(2, 0, 1).ravel() for _, _, image in entries[offset::2]])
        parts[part] = {"data": planes, "fine_labels": [names.index(name) for name, _, _ in entries[offset::2]]}
    for part, content in parts.items():
        layouts.write(root / "cifar-100-python" / part, pickle.dumps(content, 2))


def packed(root, images):
    unpacked(root.parent / "unpacked", images)
    shutil.make_archive(root / "cifar-100-python", "gztar", root.parent / "unpacked")


def split_by_image(root, images):
    classes = {name: pixels for of_split in images.values() for name, pixels in of_split.items()}
    parts = {"train": slice(1, None), "test": slice(1)}
    layouts.class_folders(root, {part: {n: p[rows] for n, p in classes.items()} for part, rows in parts.items()})


@pytest.mark.parametrize("write", [layouts.class_folders, layouts.r2d2_folders, split_by_image, unpacked, packed])
def test_every_layout_gives_the_same_images(write, tmp_path):
    write(tmp_path / "copy", IMAGES)
    data = loaded(CifarFS(root=tmp_path / "copy", allow_incomplete=True), tmp_path)
    assert data.layout == ("cifar100_archive" if write in (packed, unpacked) else "class_folders")
    assert_holds(data, IMAGES)


def test_a_broken_image_stops_the_command_before_training(refused, tmp_path):
    layouts.class_folders(tmp_path / "copy", IMAGES)
    broken = next((tmp_path / "copy" / "test").glob("*/*"))
    broken.write_bytes(broken.read_bytes()[:100])
    assert str(broken) in refused("train", "dataset=cifar_fs", "dataset.root=copy", "dataset.allow_incomplete=true")


@pytest.mark.slow
def test_the_real_copy_is_whole_and_split_64_16_20(real_data, decoded_once):
    data = experiment_of("dataset=cifar_fs", f"data_dir={real_data('cifar_fs').parent}").data
    sizes = {name: split.sizes.tolist() for name, split in data.splits.items()}
    assert sizes == {"train": [600] * 64, "val": [600] * 16, "test": [600] * 20}
    assert data.caveats == []


def test_a_folder_copied_beside_itself_is_refused(refused, tmp_path):
    layouts.class_folders(tmp_path / "copy", IMAGES)
    shutil.copytree(tmp_path / "copy" / "test", tmp_path / "copy" / "test (1)")
    assert "same images twice" in refused(
        "prepare", "dataset=cifar_fs", "dataset.root=copy", "dataset.allow_incomplete=true"
    )


def test_published_sessions_count_the_images_of_the_archives_training_part(tmp_path):
    packed(tmp_path / "copy", IMAGES)
    data = loaded(CifarFS(root=tmp_path / "copy", allow_incomplete=True), tmp_path)
    for number, rows in enumerate(("0\n1\n2\n", "5\n"), start=1):
        (tmp_path / f"session_{number}.txt").write_text(rows)
    (base, new), is_test = listed_sessions(tmp_path, data.short_names(whole := data.pooled()))
    assert (base.sum(), is_test.sum()) == (3, len(whole) // 2)
    assert data.origins(whole)[new.argmax()].startswith("5 of 'train'")
