import json
import shutil
import unicodedata
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewshot
from fewshot.data.class_split import drawn_splits
from fewshot.data.datasets.omniglot import Omniglot
from fewshot.data.datasets.own.folder import Folder
from fewshot.data.datasets.own.manifest import Manifest
from fewshot.errors import UsageError
from tests.support import SMALL_TRAINING, coloured_classes, loaded, noise, save_image

NAMES = ["007", "NA", "狐", "red fox", "café", "a,b"]
MANY = [f"class{number:02}" for number in range(16)]
SMALL = ("dataset.image_size=16", "backbone.width=8", "episode.query=2", "eval.episodes=4", "device=cpu")


def folder(root="photos", **options):
    return loaded(Folder(root=Path(root).absolute(), image_size=16, **options), Path.cwd())


def manifest(content, **options):
    Path("list.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return loaded(Manifest(root=Path("list.csv").absolute(), image_size=16, **options), Path.cwd())


def classes_of(data):
    return {name: split.classes for name, split in data.splits.items()}


def test_a_folder_as_people_have_it_is_the_clean_one():
    clean = folder(coloured_classes("photos", NAMES, [2, 3, 4, 2, 3, 4]))
    assert classes_of(clean) == {"test": sorted(NAMES)}
    messy = Path(shutil.copytree("photos", ".hidden parent/messy"))
    for litter in (".DS_Store", "NA/._0.png", "NA/Thumbs.db", "NA/notes.txt", "__MACOSX/NA/0.png", "cover.png"):
        (messy / litter).parent.mkdir(parents=True, exist_ok=True)
        (messy / litter).write_bytes(b"litter")
    shutil.copytree(messy / "007", messy / "007" / ".ipynb_checkpoints")
    (messy / "empty").mkdir()
    (messy / "007" / "0.png").rename(messy / "007" / "IMG 1.PNG")
    (messy / "NA" / "more").mkdir()
    (messy / "NA" / "1.png").rename(messy / "NA" / "more" / "1.png")
    (messy / "café").rename(messy / unicodedata.normalize("NFD", "café"))
    (messy / "狐").rename("elsewhere")
    (messy / "狐").symlink_to(Path("elsewhere").absolute())
    (messy / "red fox" / "up").symlink_to(messy.absolute())
    assert folder(messy).fingerprint == clean.fingerprint


@given(st.integers(2, 120), st.integers(0, 3))
def test_a_drawn_split_parts_the_classes_into_splits_that_fit_five_ways(count, seed):
    names = {f"c{number}" for number in range(count)}
    splits = drawn_splits(names, None, None, seed)
    assert sorted(name for split in splits.values() for name in split) == sorted(names)
    assert len(splits["test"]) >= min(5, count)
    assert all(not splits[name] or len(splits[name]) >= 5 for name in ("train", "val"))
    assert (bool(splits["train"]), bool(splits["val"])) == (count >= 10, count >= 15)


def test_the_drawn_split_ignores_the_seed_and_is_recorded_in_the_run():
    coloured_classes("my [photos], 狐", MANY)
    words = ("dataset=folder", "dataset.root=my [photos], 狐", *SMALL, *SMALL_TRAINING)
    runs = [fewshot.train(*words, more) for more in ("seed=0", "seed=1", "dataset.split_seed=1")]
    first, second, other = (json.loads(Path(run["run_dir"], "data.json").read_bytes()) for run in runs)
    assert first == second != other
    assert [len(first[name]["classes"]) for name in ("train", "val", "test")] == [6, 5, 5]
    assert runs[0]["results"][0]["accuracy"] > 0.6
    assert not runs[0]["data"]["benchmark"]
    assert fewshot.evaluate(f"run={runs[0]['run_dir']}")["results"] == runs[0]["results"]


def test_a_sweep_takes_a_folder_with_a_comma_as_one(cli):
    coloured_classes("a,b (1)", MANY[:5])
    outcome = cli("eval", "-m", "dataset=folder", "dataset.root=a,b (1)", *SMALL, "eval.seed=0,1")
    assert (outcome.status, outcome.out.count("finished")) == (0, 2)


def test_split_folders_decide_and_a_class_may_be_called_train():
    for split, names in {"Train": ["train", "bus"], "valid": ["cat"], "test": ["dog"]}.items():
        coloured_classes(f"photos/{split}", names)
    assert classes_of(folder()) == {"train": ["bus", "train"], "val": ["cat"], "test": ["dog"]}
    assert classes_of(folder("photos/Train")) == {"test": ["bus", "train"]}


def test_a_split_by_image_is_refused_until_it_is_pooled():
    for split in ("train", "test"):
        coloured_classes(f"photos/{split}", ["cat", "dog"])
    with pytest.raises(UsageError, match=r"(?s)cat, dog.*dataset.resplit=true"):
        folder()
    assert folder(resplit=True).splits["test"].sizes.tolist() == [12, 12]


def test_small_classes_are_named_and_can_be_left_out(refused):
    coloured_classes("photos", MANY[:7], [6, 1, 6, 6, 2, 6, 6])
    words = ("dataset=folder", "dataset.root=photos", *SMALL)
    message = refused("eval", *words)
    assert all(part in message for part in ("class01", "class04", "episode.query", "dataset.min_images=3"))
    results = fewshot.evaluate(*words, "dataset.min_images=3")
    assert results["data"]["splits"]["test"]["classes"] == 5
    assert "left out: class01, class04" in results["notes"][0]


def test_the_same_image_in_two_splits_is_reported():
    coloured_classes("photos/train", ["cat", "dog"])
    coloured_classes("photos/test", ["fox"])
    assert folder().caveats == []
    for name in ("train/cat/leak.png", "test/fox/leak.bmp"):
        save_image(Path("photos", name), noise(0))
    [note] = folder().caveats
    assert all(part in note for part in ("two splits", "cat/leak.png", "fox/leak.bmp"))


def test_a_subset_is_the_start_of_each_class_and_says_so():
    coloured_classes("photos", ["cat", "dog"], [6, 2])
    whole, subset = folder().splits["test"], folder(max_images=3)
    assert subset.splits["test"].rows.tolist() == whole.rows[[0, 1, 2, 6, 7]].tolist()
    assert "at most 3 images" in subset.caveats[0]


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("eval", "dataset.root must name"),
        ("eval dataset.root=nowhere", "There is no"),
        ("eval dataset.root=photos/class00", "a folder for each class"),
        ("eval dataset.root=photos/class00/0.png", "dataset=manifest"),
        ("eval dataset.root=.", "only the class 'photos'"),
        ("train dataset.root=photos", "fewshot eval"),
        ("eval dataset.root=photos dataset.test_classes=4", "dataset.test_classes"),
        ("eval dataset.root=photos dataset.test_classes=7", "There are 6 classes"),
        ("eval dataset.root=photos dataset.min_images=9", "the largest has 6"),
    ],
)
def test_a_mistake_with_a_folder(refused, words, told):
    coloured_classes("photos", MANY[:6])
    assert told in refused(*words.split(), "dataset=folder", *SMALL)


def test_every_unreadable_image_is_named_at_once():
    coloured_classes("photos", ["cat", "dog"])
    Path("photos/cat/cut.jpg").write_bytes(b"")
    Path("photos/dog/IMG_1.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    with pytest.raises(UsageError, match=r"(?s)cut.jpg.*IMG_1.HEIC"):
        folder()


def table(separator=","):
    rows = [("path", "label"), *((f'"photos/{name}/{n}.png"', f'"{name}"') for name in NAMES for n in range(2))]
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        table(),
        "\ufeff" + table(";").replace("\n", "\r\n"),
        table("\t").replace("\n", "\r"),
        table().encode("utf-16"),
        "sep=;\n" + table(";"),
        "My photos,,\n\n" + table(", ").replace("\n", ",\n,,\n"),
        table().replace("/", "\\").replace("path,label", " Path ,LABEL"),
        table() + "photos/NA/0.png,NA\n",
        table().replace('"red fox"', '"red\xa0fox"', 1),
    ],
)
def test_a_manifest_as_spreadsheets_save_it_is_the_folder(content):
    assert folder(coloured_classes("photos", NAMES, 2)).fingerprint == manifest(content).fingerprint


def test_a_manifest_names_its_own_columns_splits_and_image_folder(cli):
    coloured_classes("photos", ["cat", "dog"], 1)
    content = "Art,Bild (Datei),Teil\ncat,cat/0.png,Train\ndog,dog/0.png,test\n"
    options = {"path_column": "Bild (Datei)", "label_column": "Art", "split_column": "Teil"}
    data = manifest(content, image_dir=Path("photos"), **options)
    assert classes_of(data) == {"train": ["cat"], "test": ["dog"]}
    words = [f"dataset.{key}={value}" for key, value in (options | {"image_dir": "photos", "root": "list.csv"}).items()]
    assert data.fingerprint in cli("prepare", "dataset=manifest", *words).out


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("path,label\n写真/ねこ/0.png,ねこ".encode("cp932"), "not there: .*写真/ねこ"),
        ("file,class\n", "dataset.path_column"),
        ("path,label\n", "no image"),
        ("path,label,label\n", "two columns named 'label'"),
        (table() + "photos/a,b/0.png,a,b\n", "line 14: it has more cells"),
        (table() + '"photos/NA/0.png,NA\n', "line 14"),
        (table() + "photos/NA/0.png,007\n", "lines 4 and 14"),
        (table() + "photos/NA/0.png,\n", "line 14: the column 'label' is empty"),
        (table() + "gone.png,NA\n", r"gone.png \(line 14\)"),
        ("path,label,split\nphotos/NA/0.png,NA,train\nphotos/007/0.png,007,\n", "line 3: the split must be"),
    ],
)
def test_an_ambiguous_manifest_is_refused_with_the_cause(content, told):
    coloured_classes("photos", NAMES, 2)
    with pytest.raises(UsageError, match=told):
        manifest(content)


@pytest.mark.slow
def test_omniglot_as_a_plain_folder_scores_as_the_data_set_does(real_data, decoded_once):
    homes = {name: split for split, names in Omniglot().splits().items() for name in names}
    for path in real_data("omniglot").glob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            for member in (Path(name) for name in archive.namelist() if name.endswith(".png")):
                character = "/".join(member.parts[-3:-1])
                target = Path("plain", homes[character], character, member.name)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(archive.read(str(member)))
    both = ("recipe=general", "backbone.width=8", "train.steps=5", "train.val_every=0", "eval.episodes=20")
    both += ("eval.ways=[20]", "device=cpu")
    options = ("root=plain", "class_depth=2", "image_size=28", "grey=true", "pixel_mean=1", "pixel_std=-1")
    plain = fewshot.train("dataset=folder", *(f"dataset.{word}" for word in (*options, "rotations=true")), *both)
    benchmark = fewshot.train("dataset=omniglot", f"dataset.root={real_data('omniglot')}", *both)
    assert plain["results"] == benchmark["results"]
