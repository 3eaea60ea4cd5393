"""What commands print."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TextIO

from fewshot.errors import harmless
from fewshot.notes import UNRANKED


def say(text: str, file: TextIO | None = None) -> None:
    print(harmless(text), file=file, flush=True)


def aligned(rows: Sequence[Sequence[str]], indent: str = "") -> str:
    rows = [[harmless(cell).replace("\n", r"\n") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def in_words(seconds: float) -> str:
    units = (("days", 86400), ("hours", 3600), ("minutes", 60))
    unit, length = next((pair for pair in units if seconds >= 2 * pair[1]), ("seconds", 1))
    return f"{seconds / length:.0f} {unit}"


def condition_name(row: Mapping[str, Any]) -> str:
    if not row.get("task"):
        return " ".join(filter(None, [f"{row['way']}w{row['shot']}s" * bool(row["way"]), unusual_sampler(row)]))
    return f"{row['task']} {row['shot']}-shot" if row["shot"] else row["task"]


def unusual_sampler(row: Mapping[str, Any]) -> str:
    return "" if row.get("sampler") in (None, "balanced", "fixed") else row["sampler"]


def recipe_label(recipe: Mapping[str, Any], flags: Collection[str]) -> str:
    """What every table says of a row, such as "paper", "paper, changed" or "short, untrained"."""
    marks = [flag for flag in UNRANKED if flag in flags]
    return ", ".join([recipe["kind"], *["changed"] * bool(recipe["changed"]), *marks])


def percent_with_interval(row: Mapping[str, Any]) -> str:
    return f"{100 * row['accuracy']:.2f} ± {100 * row['ci95']:.2f}"


def results_table(results: Mapping[str, Any]) -> str:
    kind = "transductive" if results["transductive"] else "inductive"
    title = (
        f"{results['method']} on {results['dataset']} "
        f"({results['backbone']}, {kind}, seed {results['seed']}, step {results['step']})"
    )
    rows = [row if row["way"] else row | dict.fromkeys(("way", "shot", "query"), "any") for row in results["results"]]
    of_episodes = [*["sampler"] * any(map(unusual_sampler, rows)), "unlabelled", "distractors", "episodes"]
    tables = [_accuracies(rows, ["split", "task", "way", "shot", "query", *of_episodes])]
    if results.get("appearances"):
        tables.append(_accuracies(results["appearances"], ["split", "way", "appearance", "streams"]))
    recipe = f"Recipe: {recipe_label(results['recipe'], results['flags'])}"
    return "\n".join([title, *tables, recipe, *results["notes"]])


def _accuracies(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> str:
    columns = [column for column in columns if any(column in row for row in rows)]
    measure = "score" if any("metric" in row for row in rows) else "accuracy"
    lines = [[*columns, f"{measure} % ± 95% interval", *["sd"] * ("sd" in rows[0])]]
    for row in rows:
        spread = [f"{100 * row['sd']:.2f}"] if "sd" in row else []
        lines.append([*(str(row.get(column, "episodes")) for column in columns), percent_with_interval(row), *spread])
    return aligned(lines)
