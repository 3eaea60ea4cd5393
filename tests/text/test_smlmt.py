import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from fewshot.data.sampling import EpisodeSpec, draw_episodes
from fewshot.data.text.corpus import Corpus
from fewshot.data.text.sentences import MASK, Sentence
from fewshot.data.text.smlmt import SMLMT
from fewshot.data.text.words import masked
from fewshot.errors import UsageError
from tests.support import experiment_of

SHAPE = EpisodeSpec(way=4, shot=3, query=2)


@pytest.fixture(scope="module")
def experiment(on):
    return experiment_of("method=protonet", *on("smlmt"), "episode.train_shot=2", "train.tasks_per_step=30")


def assert_hides_its_words(split, draw):
    for examples, labels in zip(draw.examples, draw.labels, strict=True):
        words = [split.classes[label].removeprefix("word/") for label in split.labels[examples]]
        assert len(set(zip(words, labels, strict=True))) == len(set(words)) == draw.way
        assert len(set(split.rows[examples])) == len(examples)
        for sentence in split.sentences(examples):
            assert MASK in sentence.text
            assert not re.search(rf"\b({'|'.join(words)})", re.sub(f"{MASK}|<unk>", " ", sentence.text).lower())


@given(seed=st.integers(0, 10**6))
def test_no_sentence_of_a_task_shows_one_of_its_words_or_is_used_twice(experiment, seed):
    split = experiment.data.splits["train"]
    assert_hides_its_words(split, draw_episodes(split, SHAPE, seed, range(2)))


def test_the_same_holds_on_wikitext(real_data, tmp_path):
    data = SMLMT(root=real_data("wikitext2") / "valid.txt").load(tmp_path, tmp_path)
    assert_hides_its_words(data.splits["train"], draw_episodes(data.splits["train"], SHAPE, 0, range(100)))


def test_the_network_gets_one_mask_token_for_each_occurrence_and_no_piece_of_the_word(experiment):
    split, backbone = experiment.data.splits["test"], experiment.method.backbone
    tokenizer = Tokenizer.from_str(backbone.record.tokenizer)
    examples = draw_episodes(split, SHAPE, 0, range(3)).examples.ravel()
    for example, (ids, _) in zip(examples, experiment.loader.inputs(split, examples), strict=True):
        word, original = split.classes[split.labels[example]][5:], split._corpus.text(split.rows[example])
        read = tokenizer.decode(ids[ids > 0].tolist(), skip_special_tokens=False)
        assert len(tokenizer.encode(word, add_special_tokens=False)) > 1
        assert read.count("[MASK]") == original.lower().split().count(word) > 0
        assert word not in read.lower()


def test_a_corpus_own_mark_for_a_rare_word_is_the_unknown_token(experiment):
    tokenize = experiment.method.backbone.tokenize
    assert tokenize([Sentence("the <unk> was")]).equal(tokenize([Sentence("the [UNK] was")]))


def test_a_corpus_in_lower_case_is_split_into_sentences_too(tmp_path):
    Path("corpus.txt").write_text("mr j. doe saw a cat. the cat sat on it。a cat is on it")
    corpus = Corpus(tmp_path / "corpus.txt", 6, tmp_path / "cache")
    assert len(corpus.sentences_with("cat", 9)) == 3


def test_masking_takes_whole_words_in_any_case_and_with_any_accent():
    assert masked("Café, CAFE's cafeteria; decafe", "cafe").replace(MASK, "_") == "_, _'s cafeteria; decafe"


def test_the_way_varies_and_a_word_has_no_fixed_label(experiment):
    assert {episode.way for episode, _, _ in experiment.training_batches().of_step(0)} == {2, 3, 4}
    split = experiment.data.splits["test"]
    draw = draw_episodes(split, SHAPE, 0, range(60))
    assert set(draw.labels[split.labels[draw.examples] == 0]) == {0, 1, 2, 3}


def test_the_words_of_validation_and_test_are_held_out(experiment):
    words = Counter(name for split in experiment.data.splits.values() for name in split.classes)
    assert (len(words), set(words.values())) == (60, {1})


def test_a_corpus_is_indexed_once_and_again_when_it_changes(tmp_path):
    path = tmp_path / "corpus.txt"
    path.write_text(
        "\ufeff = A heading of several words = \r\nMr J. Doe saw a cat @-@ flap. The cat sat on it.\nToo short."
    )
    corpus = Corpus(path, 64, tmp_path / "cache")
    found = {corpus.text(number) for number in corpus.sentences_with("cat", 9)}
    assert found == {"Mr J. Doe saw a cat-flap.", "The cat sat on it."}
    assert corpus.frequent_words(2, 9) == ["cat"]
    [index] = (tmp_path / "cache").glob("*/index.sqlite")
    built = index.stat().st_mtime_ns
    assert np.array_equal(
        Corpus(path, 64, tmp_path / "cache").sentences_with("cat", 9), corpus.sentences_with("cat", 9)
    )
    assert index.stat().st_mtime_ns == built
    path.write_text("The dog sat on it.")
    assert len(Corpus(path, 64, tmp_path / "cache").sentences_with("cat", 9)) == 0


@pytest.mark.parametrize(("content", "told"), [(b"caf\xe9", "not UTF-8"), (b"a " * 2**20, "a million")], ids=len)
def test_a_corpus_that_cannot_be_read_is_refused(content, told, tmp_path):
    Path("corpus.txt").write_bytes(content)
    with pytest.raises(UsageError, match=told):
        Corpus(tmp_path / "corpus.txt", 64, tmp_path / "cache")
