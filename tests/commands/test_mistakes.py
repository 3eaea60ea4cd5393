"""Each mistake exits 2, before training, with a message that names the cause."""

import pytest

from tests.support import TINY

MISTAKES = {
    "method=protonett": ["no method 'protonett'", "Did you mean 'protonet'?"],
    "method=MAML": ["Did you mean 'maml'?"],
    "dataset=omniglott": ["Did you mean 'omniglot'?"],
    "backbone=resnet-12": ["Did you mean 'resnet12'?"],
    "episode=5w2s": ["no episode '5w2s'", "5w1s"],
    "experiment=omniglot_maml_fats": ["Did you mean 'omniglot_maml_fast'?"],
    "metod=maml": ["no key 'metod'", "Did you mean 'method'?"],
    "train.stepz=5": ["no key 'train.stepz'", "Did you mean 'train.steps'?"],
    "+train.stepz=5": ["Did you mean 'train.steps'?"],
    "eval.way=5": ["Did you mean 'eval.ways'?"],
    "train.way=5": ["Did you mean 'episode.way'?"],
    "method=null": ["fewshot list"],
    "backbone=5": ["fewshot list"],
    "lr=0.1": ["Did you mean 'optimizer.lr'?"],
    "run=somewhere": ["not a run folder"],
    "method=maml method.inner_rl=1": ["Did you mean 'method.inner_lr'?"],
    "~method._target_": ["method._target_"],
    "maml": ["Cannot read 'maml'", "key=value"],
    "seed=0,1": ["--multirun"],
    "seed=${nothing}": ["'seed'", "nothing"],
    # Values
    "train.steps=many": ["'train.steps' must be a whole number"],
    "train.steps=-1": ["'train.steps' must be at least 0"],
    "optimizer.lr=nan": ["'optimizer.lr' must be a finite number"],
    "optimizer.name=adma": ["Did you mean 'adam'?"],
    "method=maml method.first_order=no": ["'method.first_order' must be true or false"],
    "episode.way=1": ["'episode.way' must be at least 2"],
    "eval.ways=[]": ["'eval.ways'"],
    "device=gpu": ["'device'", "cuda"],
    "device=cuda:99": ["GPU"],
    "method._target_=os.getcwd": ["method._target_"],
    "dataset.image_size=8": ["backbone=conv4 cannot take", "dataset.image_size"],
    # Keys without effect
    "method.inner_steps=3": ["method.inner_steps", "no effect"],
    "+method.inner_steps=3": ["method.inner_steps"],
    "train.batch_size=8": ["'train.batch_size' has no effect", "episodes"],
    "method=baseline train.tasks_per_step=4": ["'train.tasks_per_step' has no effect", "plain batches"],
    "method=prototypes episode.train_way=10": ["'episode.train_way' has no effect"],
    "method=reptile episode.train_query=3": ["'episode.train_query' has no effect"],
    "method=matching method.fce_steps=2": ["'method.fce_steps' has no effect", "method.fce"],
    "method=finetune method.scale=2": ["'method.scale' has no effect"],
    "schedule.every=10": ["'schedule.every' has no effect"],
    "train.val_every=0": ["'train.val_episodes' has no effect"],
    # What does not fit
    "episode.shot=18": ["'val_glyph0000' has 20 examples", "18 shots and 3 queries", "episode.shot"],
    "episode.train_shot=19": ["'train_glyph0000' has 20 examples", "episode.train_shot"],
    "eval.shots=[1,19]": ["'test_glyph0000' has 20 examples", "eval.shots"],
    "episode.way=7": ["val split has 6 classes", "episode.way", "train.val_every=0"],
    "episode.train_way=25": ["train split has 24 classes", "episode.train_way"],
    "method=maml eval.ways=[5,6]": ["fixed head of 5", "eval.ways", "episode.way=6"],
    "method=reptile episode.train_way=6": ["fixed head of 5", "episode.train_way"],
    "method=siamese train.steps=0": ["learned head", "untrained"],
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_in_train(mistake, refused, tmp_path):
    message = refused("train", *TINY, *mistake.split())
    assert [told for told in MISTAKES[mistake] if told not in message] == [], message
    assert len(message.splitlines()) <= 6
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("method", ["maml", "reptile", "siamese", "matching method.fce=true"])
def test_an_untrained_head_is_not_evaluated(method, refused):
    assert "untrained" in refused("eval", *TINY[:-3], *f"method={method}".split())


def test_a_misspelt_or_missing_verb(refused):
    assert "Did you mean 'train'?" in refused("trian")
    assert "usage: fewshot VERB" in refused()


def test_a_run_dir_that_is_a_file(refused, tmp_path):
    (tmp_path / "taken").write_text("mine")
    assert "run_dir" in refused("train", *TINY, "run_dir=taken")
    assert (tmp_path / "taken").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("recipe/glyphs/protonet.yaml", b"optimizer: {lr: 0.5}", "name of a built-in"),
        ("method/mine.yaml", "# café".encode("cp1252"), "not UTF-8"),
        ("method/mine.yaml", b"a: [", "not valid YAML"),
        ("method/mine.yaml", b"words", "key: value"),
        ("experiment/mine.yaml", "# @package _global_".encode("utf-8-sig"), "byte order mark"),
    ],
)
def test_a_users_config_file_that_would_not_work(refused, tmp_path, name, content, told):
    path = tmp_path / "configs" / name
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    message = refused("train", *TINY, "--config-dir", "configs")
    assert str(path) in message
    assert told in message
