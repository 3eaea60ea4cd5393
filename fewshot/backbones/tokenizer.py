"""A tokenizer as a run stores it, in one JSON text, and at work."""

import json
from copy import deepcopy
from typing import Any

from fewshot import weights

_FILES = "files"  # a key that the JSON of the `tokenizers` library does not have


class FastTokenizer:
    """One of the `tokenizers` library, which writes its own JSON."""

    def __init__(self, text: str) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_str(text)
        self._tokenizer.no_padding()
        self.unknown_token: str | None = getattr(self._tokenizer.model, "unk_token", None)

    def encode(self, text: str, second: str | None, limit: int) -> tuple[list[int], list[int]]:
        """The ids of at most `limit` tokens, and their segments from 0."""
        self._tokenizer.enable_truncation(limit)
        tokens = self._tokenizer.encode(text, second)
        return tokens.ids, tokens.type_ids

    def portable(self, limit: int, prompt: str, lower_case: bool) -> str:
        """It also prepares the text, as `Transformer` does before `encode`."""
        from tokenizers import Regex, normalizers

        twin = deepcopy(self._tokenizer)
        steps = [normalizers.NFC(), normalizers.Replace(Regex(r"[\s\x1c-\x1f]+"), " "), normalizers.Strip()]
        steps += [normalizers.Prepend(prompt)] * bool(prompt) + [normalizers.Lowercase()] * lower_case
        twin.normalizer = normalizers.Sequence(steps + [twin.normalizer] * (twin.normalizer is not None))
        twin.enable_truncation(limit)
        twin.enable_padding()
        return twin.to_str()


class PythonTokenizer:
    """One that has no fast version, such as PhoBERT's. Its JSON holds the files that it saves."""

    def __init__(self, files: dict[str, str]) -> None:
        from transformers import AutoTokenizer

        with weights.unpacked(files) as folder:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self.unknown_token: str | None = self._tokenizer.unk_token

    def encode(self, text: str, second: str | None, limit: int) -> tuple[list[int], list[int]]:
        tokens = self._tokenizer(text, second, truncation=True, max_length=limit, return_token_type_ids=True)
        return tokens["input_ids"], tokens["token_type_ids"]

    def portable(self, limit: int, prompt: str, lower_case: bool) -> None:
        return None


def as_json(tokenizer: Any) -> str:
    """Of any tokenizer of `transformers`."""
    if hasattr(tokenizer, "backend_tokenizer"):
        return tokenizer.backend_tokenizer.to_str()
    return json.dumps({_FILES: weights.packed(tokenizer.save_pretrained)})


def from_json(text: str) -> FastTokenizer | PythonTokenizer:
    return PythonTokenizer(json.loads(text)[_FILES]) if text.startswith(f'{{"{_FILES}"') else FastTokenizer(text)
