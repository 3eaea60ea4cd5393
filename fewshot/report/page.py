"""The report as one HTML page that needs no other file, and has no script."""

import base64
import html
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from PIL import Image

from fewshot.report.gather import Run
from fewshot.report.markup import printable
from fewshot.report.plots import Plot
from fewshot.report.sections import Section
from fewshot.report.tables import HOW_TO_READ, Bold, Table
from fewshot.runs.layout import MISTAKES

_MOST_PICTURES = 30
_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Few-shot results</title>
<style>
  body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 75rem; margin: 2rem auto;
         padding: 0 1rem; }
  h2 { margin-top: 2.5rem; }
  h3 { margin: 2rem 0 .4rem; font-size: 1rem; }
  p { color: #555; margin: .4rem 0; max-width: 55rem; overflow-wrap: anywhere; }
  .wide { overflow-x: auto; }
  table { border-collapse: collapse; border-block: 2px solid #222; font-variant-numeric: tabular-nums; }
  th, td { padding: .25rem .7rem; text-align: left; }
  th { border-bottom: 1px solid #222; white-space: nowrap; }
  tbody tr:nth-child(even) { background: #f5f5f5; }
  img { max-width: 100%; }
  .plot { width: 36rem; }
  .mistakes { height: 11rem; image-rendering: pixelated; object-fit: contain; object-position: left; }
</style>
<h1>Few-shot results</h1>"""
_ABOUT_MISTAKES = (
    "For one run of each method, at its first way and shot. In a picture, each column is an episode that went wrong: "
    "at the top its most confidently mistaken query, then an example of the true class, then one of the class answered."
)


def page(tables: Sequence[Table], plots: Sequence[Plot], sections: Sequence[Section]) -> str:
    parts = [_HEAD, *(_tag("p", line) for line in HOW_TO_READ), *map(_table, tables)]
    if plots:
        parts += ["<h2>Plots</h2>", _tag("p", "Over steps, a band runs from the worst seed to the best.")]
        parts += [_image(plot.png, plot.title, "plot") for plot in plots]
    if mistakes := list(_mistakes(sections)):
        parts += ["<h2>What went wrong</h2>", _tag("p", _ABOUT_MISTAKES), *mistakes]
    return "\n".join([*parts, "</html>\n"])


def _tag(name: str, text: str) -> str:
    escaped = html.escape(printable(text))
    escaped = re.sub(r" ± |\(sd [\d., ]+seeds\)", lambda unit: unit[0].replace(" ", "&nbsp;"), escaped)
    return f"<{name}>{f'<b>{escaped}</b>' if isinstance(text, Bold) else escaped}</{name}>"


def _table(table: Table) -> str:
    head = "".join(_tag("th", cell) for cell in table.head)
    rows = "\n".join(f"<tr>{''.join(_tag('td', cell) for cell in row)}</tr>" for row in table.rows)
    body = f'<div class="wide"><table><thead><tr>{head}</tr></thead><tbody>\n{rows}\n</tbody></table></div>'
    return "\n".join([_tag("h3", table.title), body, *(_tag("p", note) for note in table.notes)])


def _image(png: bytes, description: str, kind: str) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<img class="{kind}" alt="{html.escape(printable(description))}" src="{source}">'


def _mistakes(sections: Sequence[Section]) -> Iterator[str]:
    rows = [(section, row) for section in sections for row in section.rows]
    for section, row in rows[:_MOST_PICTURES]:
        run, first = next((run, s) for run in row.runs if (s := next(iter(run.scores))).split == section.split)
        yield _tag("h3", f"{section.title}. {section.name_of(row)}, {first}")
        yield _tag("p", "Hardest classes: " + ", ".join(f"{name} ({accuracy:.0%})" for name, accuracy in run.hardest))
        yield _picture(run)


def _picture(run: Run) -> str:
    """Decoded and encoded anew, so that nothing but a picture gets from a run folder into the page."""
    with suppress(OSError, Image.DecompressionBombError), Image.open(run.folder / MISTAKES, formats=["PNG"]) as image:
        image.convert("RGB").save(png := io.BytesIO(), format="png")
        return _image(png.getvalue(), "queries that were answered wrongly", "mistakes")
    return ""
