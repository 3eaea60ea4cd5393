"""What commands print."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TextIO

from fewshot.errors import harmless
from fewshot.metrics import in_a_heading, metrics_of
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
    way, shot, task, metric = row["way"], row["shot"], task_name(row), str(row["metric"])
    if task or way == 1:
        words = [task, f"{shot}-shot" * bool(shot)]
    else:
        words = [f"{way}w{shot}s" * bool(way), unusual_sampler(row)]
    return " ".join(filter(None, [*words, in_a_heading(metric) * (metric not in task)]))


def task_name(row: Mapping[str, Any]) -> str:
    return (row.get("task") or "") + " (zero-shot)" * bool(row.get("zero_shot"))


def unusual_sampler(row: Mapping[str, Any]) -> str:
    return "" if row.get("sampler") in (None, "balanced", "fixed") else row["sampler"]


def recipe_label(recipe: Mapping[str, Any], flags: Collection[str]) -> str:
    """What every table says of a row, such as "paper", "paper, changed" or "short, untrained"."""
    marks = [flag for flag in UNRANKED if flag in flags]
    return ", ".join([recipe["kind"], *["changed"] * bool(recipe["changed"]), *marks])


def with_interval(row: Mapping[str, Any], results: Mapping[str, Any]) -> str:
    return metrics_of(results)[row["metric"]].shown(row["value"], row["ci95"])


def results_table(results: Mapping[str, Any]) -> str:
    kind = "transductive" if results["transductive"] else "inductive"
    title = (
        f"{results['method']} on {results['dataset']} "
        f"({results['backbone']}, {kind}, seed {results['seed']}, step {results['step']})"
    )
    rows = [row if row["way"] else row | dict.fromkeys(("way", "shot", "query"), "any") for row in results["results"]]
    of_episodes = [*["sampler"] * any(map(unusual_sampler, rows)), "unlabelled", "distractors", "labels", "episodes"]
    shape = ["way", "shot", "query"] if rows[0]["way"] != 1 else ["shot", "query"] * any(row["shot"] for row in rows)
    rows = [row | {"task": task_name(row)} if "task" in row else row for row in rows]
    tables = [_table(results, rows, ["split", "task", *shape, *of_episodes])]
    if results.get("appearances"):
        tables.append(_table(results, results["appearances"], ["split", "way", "appearance", "streams"]))
    recipe = f"Recipe: {recipe_label(results['recipe'], results['flags'])}"
    return "\n".join([title, *tables, recipe, *results["notes"]])


def _table(results: Mapping[str, Any], rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> str:
    columns, metrics = [column for column in columns if any(column in row for row in rows)], metrics_of(results)
    first, *others = dict.fromkeys(metrics[row["metric"]] for row in rows)
    columns += ["metric"] * bool(others)
    unit = " %" * all(metric.in_percent for metric in (first, *others))
    lines = [[*columns, f"{'value' if others else first}{unit} ± 95% interval", *["sd"] * ("sd" in rows[0])]]
    for row in rows:
        spread = [metrics[row["metric"]].shown(row["sd"])] if "sd" in row else []
        lines.append([*(str(row.get(column, "episodes")) for column in columns), with_interval(row, results), *spread])
    return aligned(lines)
