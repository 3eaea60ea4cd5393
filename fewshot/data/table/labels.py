"""Labels as people and their tools write them into cells."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from fewshot.errors import UsageError, first_few
from fewshot.logs import log

SEPARATORS = ";|,"
# A spreadsheet's error, in any of its languages. A hashtag has neither capitals alone nor such an ending.
_ERROR = re.compile(r"#(N/[ABD]|NV|Н/Д|[^\sa-z]{3,}[!?])")
_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_BETWEEN_ITEMS = r"[\s,;|]+"


class Labels(NamedTuple):
    by_cell: dict[str, list[str]]
    separator: str  # that joins an answer's labels; empty where each input has one


def is_missing(cell: str) -> bool:
    """As a lookup leaves it that found nothing, or a labelling tool that was given no label."""
    return cell in ("", "[]") or bool(_ERROR.fullmatch(cell))


def labels_in(places: Mapping[str, str], known: Collection[str], separator: str | None) -> Labels:
    """The classes that each cell names. A place is empty outside a table. Without a separator, the cells tell it."""
    new = [cell for cell in places if cell not in known and separator != ""]
    lists = {cell: items for cell in new if (items := _items(cell))}
    if len(lists) == len(new) and (ticked := _multi_hot(lists)):
        lists = ticked
    plain = {cell: places[cell] for cell in new if cell not in lists}
    separator = (
        _separator(plain, {*known, *(each for own in lists.values() for each in own)})
        if separator is None
        else separator
    )
    by_cell = {cell: [cell] for cell in places} | {cell: _parts(cell, separator) for cell in plain} | lists
    if empty := [cell for cell, own in by_cell.items() if not own]:
        raise UsageError(f"{places[empty[0]] or 'The support'}: the label {empty[0]!r} names no class. Clear it.")
    if not separator and any(own[1:] for own in by_cell.values()):
        names = "".join(name for own in by_cell.values() for name in own)
        separator = next((each for each in SEPARATORS if each not in names), SEPARATORS[0])
    return Labels(by_cell, separator)


def one_label_each(cells: Mapping[int, str], table: object, column: str) -> dict[int, str]:
    """By line, for a data set, in which every row has one class."""
    for line, cell in cells.items():
        if is_missing(cell) or _items(cell)[1:]:
            fault = f"holds {cell:.40}" if cell else "is empty"
            raise UsageError(
                f"{table}, line {line}: the column '{column}' {fault}. Give it one label, or remove the row."
            )
    return {line: (_items(cell) or [cell])[0] for line, cell in cells.items()}


def usual_spellings(names: Iterable[str], known: Collection[str] = ()) -> dict[str, str]:
    """For each name, the known or else the commonest among those that differ only in case, spaces or a full stop."""
    counts, usual = Counter(names), {_key(name): name for name in known}
    for name in sorted(counts, key=lambda name: (-counts[name], len(name), name.swapcase())):
        usual.setdefault(_key(name), name)
    spellings = {name: name if name in known else usual[_key(name)] for name in counts}
    if changed := [f"{name!r} as {other!r}" for name, other in spellings.items() if name != other]:
        log.info("Labels that differ only in case, spaces or a full stop are one class: %s.", first_few(changed))
    return spellings


def _key(name: str) -> str:
    """A single letter keeps its case: 'a' and 'A' are two classes of handwriting."""
    spaced = " ".join(unicodedata.normalize("NFKC", name).split())
    return re.sub(r"(?<=[^\W\d]{2})\.$", "", spaced.casefold()) if spaced[1:] else name


def _separator(places: Mapping[str, str], known: Collection[str]) -> str:
    """'a; b' is a list if a and b are labels too, or if 'b; a' is. 'Paris, France' is none beside 'Lyon, France'."""
    alone = {_key(name) for name in (*places, *known)}
    for separator in SEPARATORS:
        split = {cell: keys for cell in places if (keys := tuple(map(_key, _parts(cell, separator))))[1:]}
        orders = set(split.values())
        if any(map(alone.issuperset, orders)) or len(set(map(frozenset, orders))) < len(orders):
            log.info("Labels are lists, split at '%s'. separator=none reads each cell as one class.", separator)
            return separator
        counts = Counter(key for keys in orders for key in keys) if separator != "," else Counter()
        for cell in (
            cell for cell, keys in split.items() if places[cell] and any(k in alone or counts[k] > 1 for k in keys)
        ):
            raise UsageError(
                f"{places[cell]}: the label {cell!r} may be a list. If it is, add 'separator={separator}', and else "
                "separator=none."
            )
    return ""


def _parts(cell: str, separator: str) -> list[str]:
    if not separator:
        return [cell]
    inner = cell[1:-1] if re.fullmatch(r"\[.*\]", cell, re.DOTALL) else cell
    return list(dict.fromkeys(filter(None, map(str.strip, inner.split(separator)))))


def _items(cell: str) -> list[str]:
    """Of a list as JSON, Python or NumPy prints it."""
    if not (listed := re.fullmatch(r"\[\s*(.*?)\s*\]", cell, re.DOTALL)):
        return []
    items = re.findall(rf"{_QUOTED}|-?[\d.]+", listed[1])
    if re.sub(rf"{_QUOTED}|-?[\d.]+|{_BETWEEN_ITEMS}", "", listed[1]):
        return []
    return [name for item in items if (name := _unquoted(item).strip())]


def _unquoted(item: str) -> str:
    with suppress(ValueError):
        if item[0] == '"':
            return json.loads(item)
    return item.strip("'\"")


def _multi_hot(lists: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Lists of 0 and 1, all of one length, tick classes that are named by their places."""
    ticks = {
        cell: [item.rstrip("0").rstrip(".") if "." in item else item for item in own] for cell, own in lists.items()
    }
    lengths, values = set(map(len, ticks.values())), {item for own in ticks.values() for item in own}
    if len(lengths) != 1 or lengths == {1} or not values <= {"0", "1"}:
        return {}
    log.info("Labels are lists of 0 and 1, so the classes are their places, from 0.")
    return {cell: [str(place) for place, item in enumerate(own) if item == "1"] for cell, own in ticks.items()}
