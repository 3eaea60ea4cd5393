"""What `fit`, `predict`, `export`, `embed` and `verify` check of their own keys, before any work."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path

from fewshot.config.limits import explaining_lack_of_memory
from fewshot.config.options import user_path
from fewshot.config.overrides import flag_of, key_of, value_of
from fewshot.config.schema import Settings
from fewshot.engine.allocator import reuse_freed_memory
from fewshot.engine.arithmetic import arithmetic
from fewshot.errors import UsageError, did_you_mean
from fewshot.inference import options
from fewshot.logs import log_to_stderr
from fewshot.runs.overwriting import require_replaceable

_TAKES_MEMORY = (
    "the number of examples in support=",
    "backbone.image_size or backbone.max_tokens",
    "the backbone's size",
)
_OF_ANY = ("run", "model", "experiment", "recipe", *(each.name for each in fields(Settings)), *options.KEYS)
_INPUTS = ("support", "more_support", "query", "pairs")


class Request:
    def __init__(self, verb: str, words: Sequence[str], keys: Collection[str], unused: Collection[str] = ()) -> None:
        self._words, keys = words, (*keys, "out", "overwrite")
        if len([word for word in words if key_of(word) == "query"]) > 1 or not all("=" in word for word in words):
            several = ", and one query=. Put several images into a folder, and name that" * ("query" in keys)
            raise UsageError(f"{verb} takes key=value overrides{several}.")
        for key in map(key_of, words):
            if key in unused or (key in _INPUTS and key not in keys):
                raise UsageError(f"'{key}' has no effect in {verb}. Leave it out.")
            is_unknown = key not in (*keys, *_OF_ANY) and ("." not in key or key.startswith("query."))
            if is_unknown and (advice := did_you_mean(key, [*keys, *options.KEYS, "model"])):
                raise UsageError(f"There is no key '{key}'.{advice}")
        self.overrides = [word for word in words if key_of(word) not in keys]
        self.overwrite = self.flag("overwrite")

    def text(self, key: str) -> str | None:
        return value_of(key, self._words) or None

    def flag(self, key: str) -> bool:
        return flag_of(key, self._words)

    def count(self, key: str) -> int | None:
        if (value := self.text(key)) and (not value.isdecimal() or len(value) > 9 or int(value) < 1):
            raise UsageError(f"'{key}' must be a whole number, at least 1, not '{value}'.")
        return int(value) if value else None

    def paths(self, key: str) -> list[Path]:
        """Of an input whose key may be given several times."""
        paths = [user_path(value) for word in self._words if (value := value_of(key, [word]))]
        if absent := [path for path in paths if not path.exists()]:
            raise UsageError(
                f"{key}={absent[0]} does not exist." + " Name a folder, not a pattern." * ("*" in absent[0].name)
            )
        return paths

    def path(self, key: str) -> Path | None:
        return self.paths(key)[-1] if self.text(key) else None

    def output(self, key: str, default: str) -> Path:
        return user_path(self.text(key) or default)

    def make_room(self, path: Path, key: str = "out") -> None:
        if path.is_file() and any(path.samefile(each) for name in _INPUTS for each in self.paths(name)):
            raise UsageError(f"{key}={path} is one of the inputs. Choose another {key}.")
        make_room(path, self.overwrite, key)


def make_room(path: Path, overwrite: bool, key: str = "out") -> None:
    require_replaceable(path, overwrite, key)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
    if not os.access(path.parent, os.W_OK):
        raise UsageError(f"Cannot write {path}: its folder is read-only.")


@contextmanager
def working() -> Iterator[None]:
    reuse_freed_memory()
    with log_to_stderr(), arithmetic(), explaining_lack_of_memory(_TAKES_MEMORY):
        yield
