import csv
import os
import pickle
import sys
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image

import fewshot
from fewshot.data.datasets.mini_imagenet import MiniImageNet
from fewshot.errors import UsageError
from tests.data.datasets import layouts
from tests.data.test_pickles import Calls
from tests.support import assert_holds, loaded

IMAGES = layouts.generated(MiniImageNet)


def read(root, size=8, **options):
    options = {"allow_incomplete": True, "download": False} | options
    return loaded(MiniImageNet(root=root, image_size=size, **options), root.parent)


def rows_of(data):
    return {name: data.pixels[split.rows].tobytes() for name, split in data.splits.items()}


@pytest.fixture
def root(tmp_path):
    return tmp_path / "copy"


@pytest.fixture(scope="module", params=["generated", "imagenet_sample"])
def original(request, real_data, tmp_path_factory):
    """The images, and what the Ravi layout gives for them."""
    folder = tmp_path_factory.mktemp("original")
    if request.param == "generated":
        layouts.ravi_csv(folder / "copy", IMAGES)
        return IMAGES, read(folder / "copy")
    sample = real_data("imagenet_sample")
    images = {split: defaultdict(list) for split in ("train", "val", "test")}
    for split, classes in images.items():
        for row in csv.DictReader((sample / f"{split}.csv").read_text().splitlines()):
            classes[row["label"]].append(np.asarray(Image.open(sample / "images" / row["filename"]).convert("RGB")))
    return images, loaded(MiniImageNet(root=sample, image_size=64, allow_incomplete=True), folder)


def test_the_split_has_64_16_and_20_distinct_classes():
    splits = MiniImageNet().splits()
    assert {name: len(wnids) for name, wnids in splits.items()} == {"train": 64, "val": 16, "test": 20}
    assert len({wnid for wnids in splits.values() for wnid in wnids}) == 100


@pytest.mark.parametrize("write", layouts.ALL, ids=lambda write: write.__name__)
def test_every_layout_gives_the_same_classes_splits_and_episodes(original, write, root):
    images, expected = original
    write(root, images)
    data = read(root, expected.dataset.image_size)
    assert data.layout == layouts.ALL[write]
    assert_holds(data, images)
    assert data.fingerprint == expected.fingerprint
    assert rows_of(data) == rows_of(expected)


@pytest.mark.parametrize("method", ["protonet", "maml"])
def test_training_runs_at_84_px_on_the_sample_and_says_that_it_is_not_the_benchmark(real_data, method):
    results = fewshot.train(
        *(f"method={method}", "pretrain=null", "dataset=mini_imagenet", f"dataset.root={real_data('imagenet_sample')}"),
        *("dataset.allow_incomplete=true", "episode.train_way=5", "episode.query=2", "train.tasks_per_step=1"),
        *("train.steps=3", "train.val_episodes=2", "eval.episodes=2", "eval.shots=[1]"),
    )
    assert [split["classes"] for split in results["data"]["splits"].values()] == [14, 6, 5]
    assert (results["data"]["layout"], results["data"]["benchmark"], results["step"]) == ("ravi_csv", False, 3)
    assert results["notes"][0].startswith("Not the mini_imagenet benchmark: 75 of 100 classes are missing")


def test_an_incomplete_copy_is_refused_with_what_is_missing(root):
    layouts.ravi_csv(root, IMAGES)
    (root / "images" / "n0153282900000002.jpg").unlink()
    with pytest.raises(UsageError) as refusal:
        read(root, allow_incomplete=False)
    for told in ("91 of 100 classes are missing", "n01532829 (3)", "n0153282900000002.jpg", "allow_incomplete=true"):
        assert told in str(refusal.value)


def test_a_named_layout_wins_and_one_that_is_not_there_is_refused(root):
    layouts.ravi_csv(root, IMAGES)
    layouts.hdf5(root, IMAGES)
    assert (read(root).layout, read(root, layout="hdf5").layout) == ("ravi_csv", "hdf5")
    with pytest.raises(UsageError, match="layout=parquet"):
        read(root, layout="parquet")


@pytest.mark.parametrize("write", [layouts.ravi_csv, layouts.class_folders, layouts.cache_pickles, layouts.parquet])
def test_what_file_managers_leave_behind_is_ignored(root, write):
    write(root, IMAGES)
    for path in list(root.rglob("*")):
        for name in (f"._{path.name}", ".DS_Store", "Thumbs.db"):
            path.with_name(name).write_bytes(b"\0\5\26\7")
    assert_holds(read(root), IMAGES)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace(",", ", ") + ",\n\n",
        lambda text: text.replace("filename,label", '"Filename","Label"'),
        lambda text: "".join(f"{n or ''},{line}\n" for n, line in enumerate(text.splitlines())),
    ],
    ids=["excel", "blanks", "header", "index column"],
)
def test_lists_as_people_save_them_read_as_clean_ones(root, resave):
    layouts.ravi_csv(root, IMAGES)
    (root / "val.csv").write_bytes(resave((root / "val.csv").read_text()).encode())
    assert_holds(read(root), IMAGES)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"file,class\n", "columns filename, label"),
        (b"filename,label\n\xc3\xa9,a\n\xe9,b\n", "not UTF-8"),
        (b"filename,label\na.jpg\n", "line 2"),
        (b"filename,label\nn0153282900000001.jpg,n01558993\n", "both n01532829 and n01558993"),
    ],
)
def test_a_list_that_cannot_be_read_is_named_with_the_cause(root, content, cause):
    layouts.ravi_csv(root, IMAGES)
    (root / "val.csv").write_bytes(content)
    with pytest.raises(UsageError, match=rf"val\.csv.*{cause}"):
        read(root)


@pytest.mark.parametrize("write", [layouts.cache_pickles, layouts.gidaris_pickles, layouts.hdf5, layouts.parquet])
def test_a_truncated_file_is_named(root, write):
    write(root, IMAGES)
    path = max((path for path in root.rglob("*test*")), key=lambda path: path.stat().st_size)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(UsageError, match=path.name):
        read(root)


def test_gidaris_pickles_with_only_their_list_of_names(root):
    layouts.gidaris_pickles(root, IMAGES)
    for path in root.rglob("*.pickle"):
        content = pickle.loads(path.read_bytes())
        path.write_bytes(pickle.dumps({key: content[key] for key in ("data", "labels", "label2catname")}))
    assert_holds(read(root), IMAGES)


def test_a_pickle_is_never_run(root):
    layouts.write(root / "mini-imagenet-cache-train.pkl", pickle.dumps(Calls(os.mkdir, str(root / "ran"))))
    with pytest.raises(UsageError, match="mkdir"):
        read(root)
    assert not (root / "ran").exists()


def test_a_missing_extra_is_named(root, monkeypatch):
    layouts.hdf5(root, IMAGES)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(UsageError, match="pip install h5py"):
        read(root)
