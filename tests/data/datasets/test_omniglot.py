import shutil
from itertools import combinations

import pytest

import fewshot
from fewshot.data.datasets.omniglot import Omniglot
from tests.support import assert_holds, loaded, noise, save_image

IMAGES = {
    split: {name: [noise([len(split), n, k], channels=1) for k in range(3)] for n, name in enumerate(names[:2])}
    for split, names in Omniglot().splits().items()
}


@pytest.mark.parametrize(
    ("split", "counts"),
    [
        ("vinyals", {"train": 1028, "val": 172, "test": 423}),
        ("trainval", {"train": 1200, "test": 423}),
        ("lake", {"train": 964, "test": 659}),
    ],
)
def test_each_split_has_its_published_size_and_shares_no_character(split, counts):
    splits = Omniglot(split=split).splits()
    assert {name: len(set(characters)) for name, characters in splits.items()} == counts
    assert not any(set(one) & set(other) for one, other in combinations(splits.values(), 2))


def test_lakes_split_has_30_and_20_alphabets():
    alphabets = [{name.partition("/")[0] for name in names} for names in Omniglot(split="lake").splits().values()]
    assert list(map(len, alphabets)) == [30, 20]


@pytest.mark.parametrize("zipped", [(), ("background",), ("background", "evaluation")])
@pytest.mark.parametrize("keep_folders", [True, False])
@pytest.mark.parametrize("folder", ["omniglot", "omniglot-py", "omniglot/omniglot-py"])
def test_zips_and_folders_give_the_same_images(tmp_path, zipped, keep_folders, folder):
    root = tmp_path / "no data here" / folder
    for split, classes in IMAGES.items():
        half = root / ("images_evaluation" if split == "test" else "images_background")
        for name, drawings in classes.items():
            for number, drawing in enumerate(drawings):
                save_image(half / name / f"{number}.png", drawing)
            (half / name / "._0.png").write_bytes(b"left by a Mac")
    for half in zipped:
        shutil.make_archive(root / f"images_{half}", "zip", root, f"images_{half}")
        if not keep_folders:
            shutil.rmtree(root / f"images_{half}")
    assert_holds(loaded(Omniglot(image_size=8, rotations=False, allow_incomplete=True), tmp_path), IMAGES)


@pytest.mark.slow
def test_protonet_learns_real_omniglot_on_a_split_that_no_seed_changes(real_data, decoded_once):
    data = ("dataset=omniglot", f"dataset.root={real_data('omniglot')}", "eval.ways=[5]", "eval.shots=[1]")
    data += ("budget=short",)
    trained = fewshot.train(*data, "episode.train_way=20", "train.steps=200", "eval.episodes=100", "train.val_every=0")
    untrained = fewshot.evaluate(*data, "seed=1", "eval.episodes=100")

    assert trained["results"][0]["accuracy"] > 0.85 > untrained["results"][0]["accuracy"]
    assert trained["results"][0]["episodes_id"] == untrained["results"][0]["episodes_id"]
    assert trained["data"] == untrained["data"]
    assert trained["data"]["benchmark"]
    assert [split["classes"] for split in trained["data"]["splits"].values()] == [4 * 1028, 4 * 172, 4 * 423]
