import pytest

from check_gpu.stand_ins import TOPICS, save_encoder
from fewshot.modalities.text import Text
from tests.text.made_up import MEAN, labelled, save_corpus, save_table, save_task


@pytest.fixture(scope="session")
def texts(tmp_path_factory):
    """A data_dir, with an encoder and a table in it too."""
    folder = tmp_path_factory.mktemp("texts")
    save_encoder(folder / "encoder")
    save_table(folder / "table.csv", labelled(TOPICS, 16))
    save_corpus(folder / "wikitext2" / "corpus.txt")
    tasks = {"two": TOPICS[:2], "three": TOPICS[2:5], "held": TOPICS[5:7], "small": TOPICS[7:9], "big": TOPICS[9:17]}
    for name, topics in tasks.items():
        save_task(folder / "leopard" / name, topics)
    return folder


@pytest.fixture(scope="session")
def encoder(texts):
    return "backbone=transformer", f"backbone.name={texts / 'encoder'}", "backbone.pooling=mean"


@pytest.fixture(scope="session")
def joined(texts):
    return f"backbone.name='{texts / 'encoder'} + {texts / 'encoder'}'", MEAN


@pytest.fixture
def usual_encoder(texts, monkeypatch):
    """The small one stands in for the default, which is a download."""
    usual, small = Text.usual_backbone, ["backbone=transformer", f"backbone.name={texts / 'encoder'}"]
    monkeypatch.setattr(Text, "usual_backbone", staticmethod(lambda name: usual(name) if name else small))


@pytest.fixture
def words():
    return "predict", MEAN, "method=prototypes"


@pytest.fixture(scope="session")
def on(texts, encoder):
    """The words of a small job on a text data set."""
    words = ("dataset.min_sentences=20", "dataset.held_out=0.15")
    own = {
        "text_table": (f"dataset.root={texts / 'table.csv'}", "episode.query=3", "eval.shots=[1]", "eval.episodes=4"),
        "smlmt": (*words, "episode.way=3", "episode.query=3", "eval.ways=[3]", "eval.shots=[1]", "eval.episodes=4"),
        "leopard": ("dataset.tasks=[two,three]",),
        "hybrid": (*words, "dataset.train_tasks=[small,big]", "dataset.val_tasks=[held]"),
    }
    return lambda dataset: (f"dataset={dataset}", f"data_dir={texts}", *encoder, "device=cpu", *own[dataset])
