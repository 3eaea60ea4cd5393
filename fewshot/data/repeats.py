"""The same image in several places, which flatters a score."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from fewshot.data.cache import Decoded
from fewshot.data.split import Split
from fewshot.errors import UsageError, first_few


def require_no_second_copy(images: Decoded, class_names: Iterable[str]) -> None:
    # A stray duplicate is common. A folder copied beside itself makes half of a class so.
    present = [name for name in class_names if name in images.rows]
    if doubled := [name for name in present if images.distinct[name] <= 0.6 * len(images.rows[name])]:
        raise UsageError(
            f"Classes hold the same images twice, so a query could be in its own support set: {first_few(doubled)}."
            "\nRemove the second copy, such as a duplicated folder or an archive that was unpacked twice."
        )


def notes_on_repeats(images: Decoded, splits: Mapping[str, Split]) -> list[str]:
    if not images.repeats:
        return []
    origins, found = images.origins(), defaultdict(list)
    home = {row: name for name, split in splits.items() for row in split.rows.tolist()}
    for group in images.repeats:
        rows = [row for row in group if row in home]
        one_of_each_split = list({home[row]: row for row in rows}.values())
        if one_of_each_split[1:]:
            found["The same image is in two splits"].append(" = ".join(origins[row] for row in one_of_each_split))
        elif rows[1:]:
            found["The same image is in a split twice"].append(" = ".join(origins[row] for row in rows[:2]))
    return [f"{kind}: {first_few(pairs, 3, separator='; ')}." for kind, pairs in sorted(found.items(), reverse=True)]
