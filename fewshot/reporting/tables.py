"""Tables for the terminal."""

from collections.abc import Mapping, Sequence
from typing import Any


def aligned(rows: Sequence[Sequence[str]], indent: str = "") -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def setting_name(row: Mapping[str, Any]) -> str:
    return f"{row['way']}w{row['shot']}s"


def percent_with_interval(row: Mapping[str, Any]) -> str:
    return f"{100 * row['accuracy']:.2f} ± {100 * row['ci95']:.2f}"


def results_table(results: Mapping[str, Any]) -> str:
    kind = "transductive" if results["transductive"] else "inductive"
    title = (
        f"{results['method']} on {results['dataset']} "
        f"({results['backbone']}, {kind}, seed {results['seed']}, step {results['step']})"
    )
    columns = ["split", "way", "shot", "query", "episodes"]
    rows = [[*(str(row[column]) for column in columns), percent_with_interval(row)] for row in results["results"]]
    return "\n".join([title, aligned([[*columns, "accuracy % ± 95% interval"], *rows]), *results["notes"]])
