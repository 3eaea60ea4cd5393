"""What counts as a word, and when a sentence shows one."""

import unicodedata
from functools import lru_cache

import regex

from fewshot.data.text.sentences import MASK, UNKNOWN

_WORD = regex.compile(UNKNOWN + r"(*SKIP)(*FAIL)|\p{L}[\p{L}\p{M}]*")


@lru_cache(maxsize=2**16)
def folded(word: str) -> str:
    """Without case and accents, as some tokenizers read it."""
    letters = unicodedata.normalize("NFKD", word).casefold()
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")


def words_of(sentence: str) -> set[str]:
    return set(map(folded, _WORD.findall(sentence)))


def masked(sentence: str, word: str) -> str:
    """One mask for each occurrence, however many tokens the word has: their number would give it away."""
    return _WORD.sub(lambda found: MASK if folded(found[0]) == word else found[0], sentence)


def shows(words: set[str], own: str, hidden: tuple[str, ...]) -> bool:
    """Whether one of the `hidden` words can be seen once `own` is masked.

    A longer word that begins with it counts, as a tokenizer may split "lobsters" into "lobster" and "s".
    """
    return any(word.startswith(hidden) for word in words if word != own)
