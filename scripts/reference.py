"""Writes docs/reference/ from the code: its signatures, comments and docstrings, and the config files."""

import inspect
import json
import pkgutil
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from fewshot.config.catalog import CONFIG_DIR, Catalog
from fewshot.config.limits import LIMITS
from fewshot.config.options import defaults_of, options_of
from fewshot.config.papers import paper_names, recipes_of
from fewshot.config.schema import BackboneUse, Settings
from fewshot.methods.traits import Traits

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
_GENERATED = "`scripts/reference` writes this page from the code."
_FILLED_IN = ("choices", "recipe", "method", "dataset", "backbone")


def pages() -> dict[str, str]:
    catalog = Catalog()
    parts = {"options.md": _options(catalog), "methods.md": _methods(catalog), "recipes.md": _recipes(catalog)}
    return {name: "\n\n".join(filter(None, paragraphs)) + "\n" for name, paragraphs in parts.items()}


def _options(catalog: Catalog) -> Iterator[str]:
    yield f"# Options\n\n{_GENERATED} A default holds where no [recipe](recipes.md) sets the key."
    sections = {name: option.annotation for name, option in options_of(Settings).items() if name not in _FILLED_IN}
    yield "## General"
    yield _keys(Settings, defaults_of(Settings), "", [name for name in sections if not is_dataclass(sections[name])])
    for name, section in (sections | {"backbone": BackboneUse}).items():
        if isinstance(section, type) and is_dataclass(section):
            yield f"## {name}.*\n\n{_keys(section, defaults_of(section), f'{name}.')}"
    yield "## Limits\n\nA larger value is refused at once. So is an image size above 1,024."
    yield _table(("Keys", "At most"), ((_code(*keys), f"{limit:,}") for keys, limit in LIMITS.items()))
    for group, title in (("dataset", "Data sets"), ("backbone", "Backbones")):
        yield f"## {title}"
        for name in catalog.files(group):
            yield from _component(catalog, group, name, "###")


def _methods(catalog: Catalog) -> Iterator[str]:
    yield f"# Methods\n\n{_GENERATED} `fewshot eval run=RUN` may change the options marked †."
    for name in catalog.files("method"):
        yield from _component(catalog, "method", name, "##")
    yield f"## Traits\n\n{inspect.getdoc(Traits)}"
    comments = _comments(Traits)
    rows = ((_code(name), _value(field.default), comments[name]) for name, field in Traits.model_fields.items())
    yield _table(("Trait", "Default", "Meaning"), rows)


def _recipes(catalog: Catalog) -> Iterator[str]:
    yield f"# Recipes\n\n{_GENERATED} `--cfg job` prints any one's settings.\n\n## The papers' recipes"
    for paper in paper_names():
        rows = (
            (
                *map(_code, (each.dataset, each.backbone)),
                each.source + " (adapted)" * each.adapted,
                ", ".join(f"{episode} {figure}" for episode, figure in each.published.items()),
                " ".join(each.departures),
            )
            for each in recipes_of(paper)
        )
        yield f"### {paper}\n\n{_table(('Data set', 'Backbone', 'Source', 'Published', 'Departures'), rows)}"
    for folder in sorted(path.name for path in (CONFIG_DIR / "recipe").iterdir() if path.is_dir()):
        summaries = catalog.summaries(f"recipe/{folder}").items()
        yield f"## Short recipes: {folder}\n\n{_table(('Method', 'About'), ((_code(n), s) for n, s in summaries))}"
    summaries = catalog.summaries("experiment").items()
    yield f"## Experiments\n\n{_table(('`experiment=`', 'About'), ((_code(n), s) for n, s in summaries))}"


def _component(catalog: Catalog, group: str, name: str, level: str) -> Iterator[str]:
    values: dict[str, Any] = {}
    for each in reversed([*catalog.ancestry(group, name)]):
        values |= catalog.options(group, each)
    cls, is_a_preset = pkgutil.resolve_name(values["_target_"]), "_target_" not in catalog.options(group, name)
    yield f"{level} {name}\n\n{catalog.summaries(group)[name]}."
    docstring = "" if is_a_preset or not cls.__doc__ or cls.__doc__.startswith(f"{cls.__name__}(") else cls.__doc__
    yield inspect.cleandoc(docstring)
    shown = [key for key in options_of(cls) if not is_a_preset or key in catalog.options(group, name)]
    marked = cls.traits.test_options if group == "method" else ()
    yield _keys(cls, values, f"{group}.", shown, marked) if shown else ""


def _keys(
    cls: type, values: Mapping[str, Any], prefix: str, names: Iterable[str] = (), marked: Iterable[str] = ()
) -> str:
    comments, options, rows = _comments(cls), options_of(cls), []
    for name in names or options:
        hints = options[name].annotation, *get_args(options[name].annotation)
        choices = [str(choice) for hint in hints if get_origin(hint) is Literal for choice in get_args(hint)]
        key = _code(prefix + name) + "†" * (name in marked)
        rows.append((key, _value(values.get(name)), _code(*choices), comments.get(name, "")))
    return _table(("Key", "Default", "One of", "Meaning"), rows)


def _comments(cls: type) -> dict[str, str]:
    """Those after each option, or on the lines above it."""
    found: dict[str, str] = {}
    for base in (base for base in reversed(cls.__mro__) if base.__module__.startswith("fewshot")):
        for above, name, after in re.findall(
            r"((?:^ +# .*\n)*)^ +(\w+): .*?(?:  # (.*))?$", inspect.getsource(base), re.M
        ):
            comment = " ".join([*re.findall(r"# (.*)", above), after]).strip()
            found |= {name: comment} if comment and not comment.startswith("type:") else {}
    return found


def _value(value: object) -> str:
    return _code(value if isinstance(value, str) else json.dumps(value))


def _code(*words: str) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    columns = [column for column in zip(head, *rows, strict=True) if any(column[1:])]
    first, *lines = (
        "| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in zip(*columns, strict=True)
    )
    return "\n".join([first, "|---" * len(columns) + "|", *lines]).replace("<", "\\<")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file_name, text in pages().items():
        (FOLDER / file_name).write_text(text, encoding="utf-8")
