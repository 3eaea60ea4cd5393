"""The report as one HTML page that needs no other file, and has no script."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from PIL import Image

from fewshot.pages import render
from fewshot.report.gather import FinishedRun
from fewshot.report.markup import printable
from fewshot.report.plots import Plot
from fewshot.report.sections import Section
from fewshot.report.tables import HOW_TO_READ, Bold, Table
from fewshot.runs.layout import MISTAKES

_MOST_PICTURES = 30


def page(tables: Sequence[Table], plots: Sequence[Plot], sections: Sequence[Section]) -> str:
    return render(
        "report.html",
        how_to_read=HOW_TO_READ,
        tables=tables,
        plots=plots,
        mistakes=list(_mistakes(sections)),
        text=_text,
        is_bold=lambda cell: isinstance(cell, Bold),
    )


def _text(text: str) -> str:
    """No line breaks between a number and its interval."""
    return re.sub(r" ± |\(sd [\d., ]+seeds\)", lambda unit: unit[0].replace(" ", "\N{NO-BREAK SPACE}"), printable(text))


def _mistakes(sections: Sequence[Section]) -> Iterator[tuple[str, str, bytes | None]]:
    rows = [(section, row) for section in sections for row in section.rows]
    for section, row in rows[:_MOST_PICTURES]:
        run, first = next((run, s) for run in row.runs if (s := next(iter(run.scores))).split == section.split)
        if hardest := ", ".join(f"{name} ({share:.0%})" for name, share in run.hardest):
            yield f"{section.title}. {section.name_of(row)}, {first}", hardest, _picture(run)


def _picture(run: FinishedRun) -> bytes | None:
    """Decoded and encoded anew, so that nothing but a picture gets from a run folder into the page."""
    with suppress(OSError, Image.DecompressionBombError), Image.open(run.folder / MISTAKES, formats=["PNG"]) as image:
        image.convert("RGB").save(png := io.BytesIO(), format="png")
        return png.getvalue()
    return None
