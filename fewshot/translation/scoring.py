"""BLEU and chrF by sacreBLEU, as a value for each sentence; and which language a sentence is in."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from fewshot import weights
from fewshot.data.randomness import key_for, spawn, uniform
from fewshot.metrics import Metric
from fewshot.stats import ci95

BLEU, CHRF, ON_TARGET = Metric("bleu"), Metric("chrf"), Metric("right language", in_percent=True)
_RESAMPLES = 1000
_WITHOUT_SPACES = {"zh": "zh", **dict.fromkeys(("ja", "ko", "th", "km", "lo", "my"), "char")}


def bleu_by_sentence(outputs: Sequence[str], references: Sequence[str], language: str) -> tuple[np.ndarray, str]:
    """With sacreBLEU's signature. Their mean is the BLEU of all, and their t interval is its bootstrap's (Koehn 2004).

    Each is that BLEU plus the sentence's effect on it, so two models can be compared sentence by sentence.
    """
    weights.require_extra("sacrebleu", "translation", "Translations")
    import sacrebleu

    tokenize = _WITHOUT_SPACES.get(language[:2].lower() if not language[2:3].isalpha() else "", "13a")
    of_all, of_one = (sacrebleu.BLEU(tokenize=tokenize, force=True, effective_order=flag) for flag in (False, True))
    value = of_all.corpus_score(list(outputs), [list(references)]).score
    scored = (of_one.sentence_score(output, [own]) for output, own in zip(outputs, references, strict=True))
    counts = np.array([[*each.counts, *each.totals, each.sys_len, each.ref_len] for each in scored])

    def bleu_of(summed: np.ndarray) -> float:
        *orders, written, wanted = summed.tolist()
        return sacrebleu.BLEU.compute_bleu(orders[:4], orders[4:], written, wanted, smooth_method="exp").score

    draws = (uniform(key, len(counts)) * len(counts) for key in spawn(key_for("bootstrap"), _RESAMPLES).T)
    low, high = np.percentile([bleu_of(counts[draw[0].astype(int)].sum(0)) for draw in draws], [2.5, 97.5])
    without = np.array([bleu_of(rest) for rest in counts.sum(0) - counts])
    effects = without.mean() - without
    return value + effects * (high - low) / 2 / max(ci95(effects), 1e-12), str(of_all.get_signature())


def chrf_by_sentence(outputs: Sequence[str], references: Sequence[str]) -> tuple[np.ndarray, str]:
    """Each sentence's own, shifted so that their mean is that of all."""
    import sacrebleu

    chrf = sacrebleu.CHRF()
    own = np.array([chrf.sentence_score(output, [own]).score for output, own in zip(outputs, references, strict=True)])
    return own - own.mean() + chrf.corpus_score(list(outputs), [list(references)]).score, str(chrf.get_signature())


class LanguageGuesser:
    """Naive Bayes on the pieces of the training sentences."""

    def __init__(
        self, texts: Mapping[str, Sequence[str]], pieces: Callable[[Sequence[str]], list[list[int]]], size: int
    ) -> None:
        self._languages, self._pieces = list(texts), pieces
        counts = 0.1 + np.array([np.bincount(np.concatenate(pieces(own)), minlength=size) for own in texts.values()])
        self._log_chances = np.log(counts / counts.sum(1, keepdims=True))

    def __call__(self, sentences: Sequence[str]) -> list[str | None]:
        return [
            self._languages[self._log_chances[:, own].sum(1).argmax()] if text else None
            for text, own in zip(sentences, self._pieces(sentences), strict=True)
        ]
