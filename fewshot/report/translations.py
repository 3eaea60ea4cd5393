"""For runs that write text: the matrix of their pairs of languages, and a few of their outputs."""

import re
from collections.abc import Iterator, Sequence

from fewshot.report.gather import SAMPLE_COLUMNS
from fewshot.report.pooling import Configuration
from fewshot.report.sections import Section
from fewshot.report.tables import Table

_PAIR = re.compile(r"(\w+)-(\w+)( \(zero-shot\))?")


def matrices(sections: Sequence[Section]) -> Iterator[Table]:
    for section, row in _writing(sections):
        metric, cells = next(iter(row.runs[0].scores)).metric, {}
        for condition, estimate in row.estimates.items():
            if (condition.split, condition.metric) == (section.split, metric) and (
                pair := _PAIR.fullmatch(condition.task)
            ):
                cells[pair[1], pair[2]] = f"{estimate}{pair[3] or ''}"
        languages = sorted({language for pair in cells for language in pair})
        rows = [[source, *(cells.get((source, target), "") for target in languages)] for source in languages]
        yield Table(f"{section.title}. {section.name_of(row)}: {metric} by pair", ["from \\ to", *languages], rows)


def samples(sections: Sequence[Section]) -> Iterator[Table]:
    for section, row in _writing(sections):
        title = f"{section.title}. {section.name_of(row)}: its first translations"
        yield Table(title, list(SAMPLE_COLUMNS), row.runs[0].samples)


def _writing(sections: Sequence[Section]) -> list[tuple[Section, Configuration]]:
    return [(section, row) for section in sections for row in section.rows if row.runs[0].samples]
