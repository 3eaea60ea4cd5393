"""What the config folders offer, read without Hydra."""

import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml

from fewshot.config.options import defaults_of
from fewshot.errors import UsageError, did_you_mean
from fewshot.importing import import_for_good

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the configs inside the package; a checkout has them beside it.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
COMPONENTS = ("method", "dataset", "backbone")
GROUPS = (*COMPONENTS, "episode", "budget", "experiment", "recipe")
TEXT = "text"  # the folder of the recipes that all text data sets share
BORROWING_KEY = "recipes"
_BORROWING_AS_A_COMMENT = re.compile(r"^#\s*recipes:\s*(\S*?),?(\s|$)", re.MULTILINE)


@dataclass(frozen=True)
class Borrowing:
    """The key `recipes` of a method or a data set: whose recipes it takes where it has none."""

    of: str | None = None
    exceptions: tuple[str, ...] = ()  # the data sets on which a method does not, or the reverse
    papers: str | None = None  # for a data set: whose published recipes, if not those of the same one
    without: tuple[str, ...] = ()  # the sections of those that do not suit it


class Catalog:
    def __init__(self, user_dirs: Iterable[Path] = ()) -> None:
        self.user_dirs = [folder.absolute() for folder in user_dirs]
        self.dirs = [CONFIG_DIR, *self.user_dirs]
        self._files: dict[str, dict[str, Path]] = {}
        self._borrowings: dict[tuple[str, str], Borrowing] = {}
        for folder in self.user_dirs:
            try:
                paths = [path for group in GROUPS for path in (folder / group).rglob("[!.]*.yaml")]
            except RecursionError:
                raise UsageError(f"{folder} holds folders that are nested too deeply. Remove them.") from None
            for path in paths:
                _require_usable(path, built_in=CONFIG_DIR / path.relative_to(folder))
        if self.user_dirs:
            for group in ("method", "dataset"):  # a mistake is told here, as Hydra would hide the message
                for name in self.files(group):
                    self.borrowing(group, name)

    def files(self, group: str) -> dict[str, Path]:
        if group not in self._files:
            found = {path.stem: path for folder in self.dirs for path in (folder / group).glob("[!.]*.yaml")}
            self._files[group] = dict(sorted(found.items()))
        return self._files[group]

    def summaries(self, group: str) -> dict[str, str]:
        """Each option with the first comment line of its file."""
        return {name: _summary(path) for name, path in self.files(group).items()}

    def is_built_in(self, group: str, name: str) -> bool:
        return name not in self.files(group) or self.files(group)[name].is_relative_to(CONFIG_DIR)

    def lenders(self, group: str, name: str, beside: str) -> list[str]:
        """The method or data set itself, and then those whose recipes it takes, the nearest first."""
        names = [name]
        while (borrowing := self.borrowing(group, names[-1])).of not in (None, *names):
            if beside in borrowing.exceptions:
                break
            names.append(str(borrowing.of))
        return names

    def paper_lenders(self, dataset: str) -> list[str]:
        names = [dataset]
        while (borrowing := self.borrowing("dataset", names[-1])) and (lender := borrowing.papers or borrowing.of):
            if lender in names:
                break
            names.append(lender)
        return names

    def borrowing(self, group: str, name: str) -> Borrowing:
        if (group, name) not in self._borrowings:
            self._borrowings[group, name] = self._read_borrowing(group, name)
        return self._borrowings[group, name]

    def inherited_options(self, method: str, base: str) -> set[str]:
        """Those that the config of `method` takes from that of `base`, by its defaults list, and leaves as they are."""
        line = [*self.ancestry("method", method)]
        place = line.index(base) if base in line else len(line)
        options = [set(self.options("method", name)) for name in line]
        return set().union(*options[place:]).difference(*options[:place])

    def options(self, group: str, name: str) -> dict[str, Any]:
        """What this config itself sets: in its file, or by the defaults of the class that it names."""
        return self.class_defaults(group, name) | _section(group, self.files(group)[name])

    def class_defaults(self, group: str, name: str, as_in_its_file: bool = False) -> dict[str, Any]:
        """Those that neither the file nor one that it builds on has. This imports the class."""
        if group not in COMPONENTS or not (path := self.files(group).get(name)) or not (target := _target(group, path)):
            return {}
        try:
            import_for_good(target.rpartition(".")[0])
            defaults = defaults_of(pkgutil.resolve_name(target))
        except Exception:  # told once the class is to be built
            return {}
        taken = set(_section(group, path)).union(
            *(self.options(group, base) for base in [*self.ancestry(group, name)][1:])
        )
        missing = {key: value for key, value in defaults.items() if key not in taken}
        return {group: missing} if as_in_its_file and _section(group, path) is not read_yaml(path) else missing

    def ancestry(self, group: str, name: str, met: tuple[str, ...] = ()) -> Iterator[str]:
        """The config itself, then those that its defaults list builds on."""
        if (path := self.files(group).get(name)) and name not in met:
            yield name
            entries = read_yaml(path).get("defaults")
            for entry in entries if isinstance(entries, list) else ():
                base = str(entry).removeprefix(f"/{group}/").removesuffix(".yaml")
                yield from self.ancestry(group, base, (*met, name))

    def _read_borrowing(self, group: str, name: str) -> Borrowing:
        if not (path := self.files(group).get(name)):
            return Borrowing()
        if BORROWING_KEY not in (section := _section(group, path)):
            if bases := [*self.ancestry(group, name)][1:]:
                return Borrowing(bases[0])
            # A user's config of a class that reads text needs no key.
            is_text = not self.is_built_in(group, name) and _target(group, path) in self._text_classes()
            return Borrowing(TEXT if is_text else None)
        borrowing = _borrowing(section[BORROWING_KEY], path)
        for lender in filter(None, (borrowing.of, borrowing.papers)):
            if lender not in self.files(group) and not (group == "dataset" and self.files(f"recipe/{lender}")):
                advice = did_you_mean(lender, self.files(group))
                raise UsageError(f"{path} takes the recipes of '{lender}', and there is no such {group}.{advice}")
        return borrowing

    def _text_classes(self) -> set[str]:
        built_in = {name: path for name, path in self.files("dataset").items() if path.is_relative_to(CONFIG_DIR)}
        return {_target("dataset", built_in[name]) for name in built_in if self.borrowing("dataset", name).of == TEXT}

    def name_of(self, group: str, cls: object) -> str | None:
        """Of the config that names this class. Of several, such as conv4 and conv4_32, the first."""
        if not isinstance(cls, type):
            return None
        target = f"{cls.__module__}.{cls.__qualname__}"
        return next((name for name, path in self.files(group).items() if _target(group, path) == target), None)

    def classes(self, group: str) -> dict[str, str]:
        """The name of each class that the group's files name, with its module."""
        return {name: module for module, _, name in (target.rpartition(".") for target in sorted(self.targets(group)))}

    def targets(self, group: str) -> set[str]:
        """The classes that the group's files name."""
        return {target for path in self.files(group).values() if (target := _target(group, path))}


def exports(package: str, group: str, others: Mapping[str, Iterable[str]]) -> tuple[Callable[[str], Any], Any]:
    """`__getattr__` and `__dir__` for a package that offers the classes of a config group, so no list needs editing.

    `others` has further names, by their module within the package. Each is imported on first use.
    """

    @cache
    def modules() -> dict[str, str]:
        return Catalog().classes(group) | {name: f"{package}.{home}" for home in others for name in others[home]}

    def attribute(name: str) -> Any:
        if name == "__all__":
            return sorted(modules())
        if name.startswith("_") or name not in modules():
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(modules()[name]), name)

    return attribute, lambda: sorted(modules())


def read_yaml(path: Path) -> dict[str, Any]:
    """The result is shared, so leave it as it is."""
    return _parsed(path.read_bytes())


@cache
def _parsed(content: bytes) -> Any:
    return yaml.load(content, _Loader) or {}


class _Loader(yaml.CSafeLoader):
    """Reads 1e-3 as a number, as Hydra does."""


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"^[-+]?[\d.]*\d[eE][-+]?\d+$"), "-+.0123456789")


def _section(group: str, path: Path) -> dict[str, Any]:
    config = read_yaml(path)
    return config[group] if isinstance(config.get(group), dict) else config


def _target(group: str, path: Path) -> str:
    return str(_section(group, path).get("_target_") or "")


def _borrowing(value: object, path: Path) -> Borrowing:
    given: dict[str, Any] = dict(value) if isinstance(value, dict) else {"of": value}
    names = [given.pop(key, None) for key in ("of", "papers")]
    lists = [given.pop(key, []) for key in ("except", "without")]
    if (
        given
        or not all(isinstance(each, str | None) for each in names)
        or not all(type(each) is list for each in lists)
    ):
        raise UsageError(f"In {path}, '{BORROWING_KEY}' must be a name, or as in {{of: maml, except: [text]}}.")
    return Borrowing(names[0], tuple(lists[0]), names[1], tuple(lists[1]))


def _require_usable(path: Path, built_in: Path) -> None:
    if built_in.exists() and not built_in.samefile(path):
        raise UsageError(
            f"{path} has the name of a built-in config, which Hydra would use in its place. Give it a name of its own; "
            "a changed recipe can be an experiment=, as docs/configuration.md shows."
        )
    try:
        text = path.read_text(encoding="utf-8")
        content = yaml.safe_load(text)
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except yaml.YAMLError as error:
        raise UsageError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict | None):
        raise UsageError(f"{path} must hold lines of 'key: value'.")
    if comment := _BORROWING_AS_A_COMMENT.search(text.removeprefix("\ufeff")):
        raise UsageError(
            f"{path} names its recipes in a comment, which has no effect. Write the key "
            f"'{BORROWING_KEY}: {comment[1]}' beside its options instead. docs/recipes.md has the other forms."
        )
    if text.startswith("\ufeff") and "@package" in text:
        raise UsageError(f"{path} begins with a byte order mark, which hides its @package line. Save it without one.")


def _summary(path: Path) -> str:
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    comments = (line for line in lines if line.startswith("#") and "@package" not in line)
    return next(comments, "").lstrip("# ")
