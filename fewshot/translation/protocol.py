"""Train to and from one language, select on those pairs, and test every pair: directly, and in two steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from fewshot.config.schema import Settings
from fewshot.data.base import Dataset
from fewshot.engine.scores import Score
from fewshot.errors import UsageError
from fewshot.hashing import fingerprint
from fewshot.methods.base import Method
from fewshot.metrics import Metric
from fewshot.notes import Note
from fewshot.protocols.base import Protocol
from fewshot.runs.run import Run
from fewshot.translation.corpus import PairSplit
from fewshot.translation.method import Translation
from fewshot.translation.modality import SentencePairs
from fewshot.translation.scoring import BLEU, CHRF, ON_TARGET, LanguageGuesser, bleu_by_sentence, chrf_by_sentence

_SHOWN, _TO_LEARN_A_LANGUAGE = 2, 5000


@dataclass(frozen=True, kw_only=True)
class PairScore(Score):
    signature: str = ""
    samples: Sequence[dict[str, str]] = ()


class AllPairs(Protocol):
    name, is_default, knows_its_classes, has_support = "translation", True, True, False

    @classmethod
    def suits(cls, method: type[Method], dataset: Dataset) -> bool:
        return issubclass(method, Translation)

    @classmethod
    def unused_keys(cls, settings: Settings) -> dict[str, str]:
        keys = ("episode*", "eval.ways", "eval.shots", "eval.query", "eval.seed")
        return super().unused_keys(settings) | dict.fromkeys(keys, "the first eval.episodes sentences are translated")

    def check(self, split: str) -> None:
        self.split(split)

    def scores(self, split: str, count: int) -> Iterator[Score]:
        hub, tested = self._translator.backbone.languages[0], self._pairs(split)
        for direction in sorted(tested.directions, key=lambda pair: hub not in pair):
            sources, references = zip(*tested.of(direction)[:count], strict=True)
            name, language = "-".join(direction), direction[1]
            rows = self._rows(split, name, sources, self._translated(sources, language), references, language)
            yield from (
                rows if hub in direction else (replace(row, more={**row.more, "zero_shot": True}) for row in rows)
            )
            if hub not in direction:
                in_two_steps = self._translated(self._translated(sources, hub), language)
                yield from self._rows(split, f"{name} through {hub}", sources, in_two_steps, references, language)

    def validation_scores(self) -> Iterator[Score]:
        """Of the trained pairs alone, so that a zero-shot pair chooses nothing."""
        split, hub = self._pairs("val"), self._translator.backbone.languages[0]
        for direction in (each for each in split.directions if hub in each):
            sources, references = zip(*split.of(direction)[: self.settings.train.val_episodes], strict=True)
            values, _ = bleu_by_sentence(self._translated(sources, direction[1]), references, direction[1])
            yield _row("val", "-".join(direction), BLEU, values, (sources, references))

    def test_episodes(self) -> NoReturn:
        raise UsageError("A translation is not tested on episodes.")

    def details(self, scores: Sequence[Score], run: Run, is_training: bool) -> dict[str, Any]:
        rows = [each for each in scores if isinstance(each, PairScore)]
        signatures = {f"{row.condition['task']} {row.metric}": row.signature for row in rows if row.signature}
        return {"signatures": signatures, "samples": [sample for row in rows for sample in row.samples]}

    def notes(self) -> list[Note]:
        return [*super().notes(), Note("data", "An episode is a test sentence. BLEU's interval is a bootstrap's.")]

    def _rows(
        self,
        split: str,
        task: str,
        sources: Sequence[str],
        outputs: list[str],
        references: Sequence[str],
        language: str,
    ) -> list[Score]:
        (bleu, of_bleu), (chrf, of_chrf) = (
            bleu_by_sentence(outputs, references, language),
            chrf_by_sentence(outputs, references),
        )
        on_target, tested = (
            np.array([guess == language for guess in self._guesser(outputs)], float),
            (sources, references),
        )
        shown = zip(sources[:_SHOWN], outputs, references, strict=False)
        samples = [{"task": task, "input": source, "output": output, "reference": own} for source, output, own in shown]
        more = {"chrf": float(chrf.mean()), "right_language": float(on_target.mean())}
        return [
            _row(split, task, BLEU, bleu, tested, signature=of_bleu, samples=samples, more=more),
            _row(split, task, CHRF, chrf, tested, signature=of_chrf),
            _row(split, task, ON_TARGET, on_target, tested),
        ]

    def _translated(self, sentences: Sequence[str], language: str) -> list[str]:
        return self._modality.translations(self._translator, sentences, language)

    @cached_property
    def _guesser(self) -> LanguageGuesser:
        texts = self._pairs("train").sentences_by_language()
        texts = {language: own[:: 1 + len(own) // _TO_LEARN_A_LANGUAGE] for language, own in texts.items()}
        return LanguageGuesser(texts, self._modality.vocabulary.pieces, self._translator.backbone.words.num_embeddings)

    def _pairs(self, name: str) -> PairSplit:
        split = self.split(name)
        assert isinstance(split, PairSplit)
        return split

    @property
    def _translator(self) -> Translation:
        assert isinstance(self.method, Translation)
        return self.method

    @property
    def _modality(self) -> SentencePairs:
        assert isinstance(self.model.modality, SentencePairs)
        return self.model.modality


def _row(
    split: str, task: str, metric: Metric, values: np.ndarray, tested: tuple[Sequence[str], ...], **more: Any
) -> Score:
    condition: dict[str, int | str] = {"task": task, "way": 1, "shot": 0, "query": 1}
    return PairScore(
        split_name=split, condition=condition, metric=metric, values=values, episodes_id=fingerprint(tested), **more
    )
