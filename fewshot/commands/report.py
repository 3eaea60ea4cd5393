"""`fewshot report`: any runs as tables, plots and a page."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from fewshot.config.options import user_path
from fewshot.config.overrides import flag_of, key_of, value_of
from fewshot.errors import UsageError, did_you_mean
from fewshot.logs import log_to_stderr
from fewshot.report import markup
from fewshot.report.gather import gather, path_remover
from fewshot.report.latex import Latex
from fewshot.report.layout import Layout, read_layout
from fewshot.report.overview import overviews
from fewshot.report.page import page
from fewshot.report.plots import plots_of, plots_of_searches
from fewshot.report.pooling import pool_seeds, unused
from fewshot.report.searches import searches_in
from fewshot.report.sections import across, sections_of
from fewshot.report.spreadsheets import write_estimates, write_gaps
from fewshot.report.tables import skipped_table, table_across, tables_of, tables_of_gains
from fewshot.report.translations import matrices, samples
from fewshot.runs.overwriting import publishing, require_replaceable
from fewshot.terminal import say

_DEFAULTS = {"runs": "outputs", "out": "report", "layout": ""}
_FILES = ("report.md", "report.tex", "table.tex", "report.html", "results.csv", "gaps.csv")


def report(arguments: Sequence[str]) -> str:
    folders = _folders([word for word in arguments if key_of(word) != "overwrite"])
    layout = value_of("layout", arguments)
    return write_report(*folders, flag_of("overwrite", arguments), user_path(layout) if layout else None)


def write_report(roots: Sequence[Path], out: Path, overwrite: bool = False, layout_file: Path | None = None) -> str:
    """Returns the tables, for the terminal."""
    layout = read_layout(layout_file) if layout_file else Layout()
    for root in roots:
        if not root.is_dir():
            raise UsageError(f"runs={root} is not a folder.")
    for name in _FILES:
        require_replaceable(out / name, overwrite)
    runs, skipped = gather(roots)
    if not runs and not skipped:
        raise UsageError(f"There is no run in {', '.join(map(str, roots))}. Name the folder with runs=DIR.")
    if not runs:
        say(f"No run has results, so nothing is written to {out}.", sys.stderr)
        return markup.terminal([skipped_table(skipped)])
    if not (runs := list(layout.chosen(runs))):
        raise UsageError(f"No run has one of the methods of {layout_file} on one of its data sets and columns.")
    configurations, without_paths = pool_seeds(runs), path_remover(runs)
    skipped += unused(configurations)
    sections = sections_of(configurations, layout)
    results = [*(table for section in sections for table in tables_of(section)), *map(table_across, across(sections))]
    results = [*matrices(sections), *results, *tables_of_gains(sections)]
    side_by_side = list(overviews(sections, layout))
    means = [table for overview in side_by_side for table in overview.tables_with_means()]
    tables = [*means, *results, *samples(sections), *[skipped_table(skipped)] * bool(skipped)]
    plots = [*plots_of(sections, without_paths), *plots_of_searches(searches_in(roots))]
    latex = Latex(without_paths, layout.label)

    pictures = {f"plots/{plot.name}.png": plot.png for plot in plots}
    texts = {
        "report.md": markup.markdown(tables, list(pictures)),
        "report.tex": latex.tables(results),
        "table.tex": latex.overviews(side_by_side),
        "report.html": page(tables, plots, sections),
    }
    pictures |= {f"plots/{plot.name}.pdf": plot.pdf for plot in plots}
    _make_room(out, list(pictures), overwrite)
    # No file takes an old one's place until all are written, so a full disk leaves the old report whole.
    with log_to_stderr(), ExitStack() as written:
        for name, content in (pictures | {name: text.encode() for name, text in texts.items()}).items():
            written.enter_context(publishing(out / name, overwrite)).write_bytes(content)
        write_estimates(written.enter_context(publishing(out / "results.csv", overwrite)), sections)
        write_gaps(written.enter_context(publishing(out / "gaps.csv", overwrite)), sections)
    say(
        f"Read {len(runs)} finished runs; entries under 'Left out': {len(skipped)}. Open {out / 'report.html'}",
        sys.stderr,
    )
    return markup.terminal(tables)


def _make_room(out: Path, pictures: Sequence[str], overwrite: bool) -> None:
    for name in pictures:
        require_replaceable(out / name, overwrite)
    try:
        (out / "plots").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot write the report to {out}: {error.strerror}. Choose another out.") from error


def _folders(arguments: Sequence[str]) -> tuple[list[Path], Path]:
    for word in arguments:
        if key_of(word) not in _DEFAULTS or not value_of(key_of(word), [word]):
            advice = "" if key_of(word) in _DEFAULTS else did_you_mean(key_of(word), [*_DEFAULTS, "overwrite"])
            raise UsageError(
                f"report takes runs=DIR and out=DIR, layout=FILE and overwrite=true, not '{word}'.{advice}"
            )
    named = [value for word in arguments if (value := value_of("runs", [word]))] or [_DEFAULTS["runs"]]
    roots = [
        user_path(name.strip())
        for value in named
        for name in ([value] if user_path(value).exists() else value.strip("[]").split(","))
    ]
    return roots, user_path(value_of("out", arguments) or _DEFAULTS["out"])
