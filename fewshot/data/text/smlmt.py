"""Subset Masked Language Modelling Tasks (Bansal, Jha, Munkhdalai and McCallum 2020, arXiv 2009.08445).

A class is a word, and its examples are sentences in which that word is masked.
"""

from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from fewshot.config.options import Count, Fraction, Natural, Way
from fewshot.data.mixture import Mixture
from fewshot.data.randomness import Indices, Keys, choose, permutation, spawn, subkeys
from fewshot.data.split import Listing
from fewshot.data.text.base import TextData, TextDataset, TextSplit
from fewshot.data.text.corpus import Corpus
from fewshot.data.text.sentences import Sentence
from fewshot.data.text.words import masked, shows, words_of
from fewshot.errors import RunError, UsageError
from fewshot.hashing import DIGITS, fingerprint

PREFIX = "word/"
_MOST_WORDS = 30_000
_ATTEMPTS = 200


class WordSplit(TextSplit):
    is_worth_storing = False
    own_episodes = "Tasks of masked words are always balanced, and have no unlabelled examples."

    def __init__(self, name: str, corpus: Corpus, words: list[str], most: int) -> None:
        rows = {PREFIX + word: corpus.sentences_with(word, most) for word in words}
        digests = {word: fingerprint(own.tolist()) for word, own in rows.items()}
        super().__init__(name, Listing(rows, digests), list(rows))
        self._corpus, self._words = corpus, [word.removeprefix(PREFIX) for word in self.classes]

    def sentences(self, examples: Indices) -> list[Sentence]:
        return [Sentence(masked(self._corpus.text(self.rows[n]), self._words[self.labels[n]])) for n in examples]

    def ids(self) -> np.ndarray:
        """One for each word. The sentences themselves are shared by all splits, under other masks."""
        of_words = [int(fingerprint(pair), 16) for pair in zip(self.classes, self.digests, strict=True)]
        return np.array(of_words, np.uint64)[self.labels]

    def members(self, for_classes: Keys, for_members: Keys, way: int, shot: int, query: int) -> Indices:
        keys = zip(for_classes[:, None], for_members[:, None], strict=True)
        return np.array([self._task(*own, way, shot + query) for own in keys])

    def _task(self, for_classes: Keys, for_members: Keys, way: int, count: int) -> list[list[int]]:
        """No sentence shows one of the task's words. So none is in two of its classes, either."""
        for attempt in range(_ATTEMPTS):
            labels = choose(subkeys(for_classes, attempt), len(self.classes), way)[0]
            hidden = tuple(self._words[label] for label in labels)
            keys = spawn(subkeys(for_members, attempt), way).T
            members = [self._clean(label, hidden, key, count) for label, key in zip(labels, keys, strict=True)]
            if all(len(own) == count for own in members):
                return members
        raise RunError(
            f"No {way} {self.name} words were found that have {count} sentences each without one another. "
            "Raise dataset.min_sentences, or use a larger corpus or smaller episodes."
        )

    def _clean(self, label: int, hidden: tuple[str, ...], key: Keys, count: int) -> list[int]:
        shuffled = (self.starts[label] + permutation(key, self.sizes[label])[0]).tolist()
        own = self._words[label]
        clean = (n for n in shuffled if not shows(words_of(self._corpus.text(self.rows[n])), own, hidden))
        return list(islice(clean, count))


@dataclass(kw_only=True)
class WordTasks:
    """The options of a data set that makes such tasks."""

    ways: list[Way] = field(default_factory=lambda: [2, 3, 4])
    min_sentences: Count = 40  # a word must be in this many sentences
    max_sentences: Count = 200  # and a fixed sample of this many is used
    longest: Count = 64  # sentences of more words are left out
    held_out: Fraction = 0.1  # the share of the words for testing, and as many for validation
    split_seed: Natural = 0

    def word_split(self, name: str, corpus: Corpus) -> WordSplit:
        """A word's split follows from its spelling alone, so it is held out in every corpus."""

        def home(word: str) -> str:
            place = int(fingerprint(["word split", self.split_seed, word]), 16) / 16**DIGITS
            return "test" if place < self.held_out else "val" if place < 2 * self.held_out else "train"

        words = [word for word in corpus.frequent_words(self.min_sentences, _MOST_WORDS) if home(word) == name]
        if len(words) < 2:
            raise UsageError(
                f"The corpus has {len(words)} {name} words that are in {self.min_sentences} sentences or more. "
                "Use a larger corpus, or change dataset.min_sentences or dataset.held_out."
            )
        return WordSplit(name, corpus, words, self.max_sentences)

    def corpus_at(self, root: Path | None, key: str, data_dir: Path, cache_dir: Path) -> Corpus:
        root = root or data_dir / "wikitext2"
        if not root.exists():
            raise UsageError(f"There is no {root}. {key} names a corpus: a text file, or a folder of .txt files.")
        return Corpus(root, self.longest, cache_dir)

    def hint_for_few_sentences(self, needed: int) -> str:
        return f" Or raise dataset.min_sentences, and dataset.max_sentences, to {needed} or more."


@dataclass(kw_only=True)
class SMLMT(TextDataset, WordTasks):
    def load(self, data_dir: Path, cache_dir: Path) -> TextData:
        corpus = self.corpus_at(self.root, "dataset.root", data_dir, cache_dir)
        splits = {name: self.word_split(name, corpus) for name in ("train", "val", "test")}
        mixture = Mixture([splits["train"]], [1.0], self.ways)
        return TextData(dataset=self, layout="corpus", splits=dict(splits), caveats=[], mixture=mixture)

    def hint_for_small_classes(self, needed: int) -> str:
        return self.hint_for_few_sentences(needed)

    def hint_for_few_classes(self) -> str:
        return " Or use a larger corpus, or lower dataset.min_sentences."
