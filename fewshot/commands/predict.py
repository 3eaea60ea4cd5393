"""`fewshot predict`: folders or tables in, class names out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from fewshot.config.catalog import Catalog
from fewshot.data.table.writing import TABLE_SUFFIXES, WORKBOOK_SUFFIX
from fewshot.engine.progress import Progress
from fewshot.errors import RunError, UsageError
from fewshot.inference.classifier import Classifier, Prediction
from fewshot.inference.contact_sheet import NONE_OF_THESE, ContactSheet
from fewshot.inference.fitting import Fitting
from fewshot.inference.request import Request, working
from fewshot.inference.review import WorthLabelling, summary
from fewshot.logs import log
from fewshot.modalities.guesses import CONFIDENCE, marked
from fewshot.modalities.reader import INPUT, ColumnNames, Example, Reader, Rows
from fewshot.runs.csv_files import write_csv
from fewshot.runs.overwriting import publishing
from fewshot.terminal import aligned, say

_KEYS = ("support", "more_support", "classes", "query", "keep_columns", "top_k", "sheet", "to_label")
_COPIES = (".csv", ".tsv", WORKBOOK_SUFFIX)
_NEEDS = (
    "predict needs support=DIR, with a folder for each class, or a saved model=FILE; and query=PATH, a file or a "
    "folder. Either may be a table, and a table with some labels needs no query. Without examples, give "
    "classes=NAME,NAME."
)


def predict(words: Sequence[str], catalog: Catalog) -> None:
    request = Request("predict", words, _KEYS, unused=("keep_examples",))
    support, query, more = request.path("support"), request.path("query"), request.paths("more_support")
    has_classes = support or any(map(request.text, ("classes", "run", "model")))
    if not has_classes or not (query or (support and not support.is_dir())):
        raise UsageError(_NEEDS)
    files = _Files(request, copied=query if request.flag("keep_columns") and query else None if query else support)
    with working():
        fitting = Fitting(request.overrides, catalog)
        given, asked = fitting.opened(support), fitting.opened(query)
        fitting = fitting.for_names_alone(asked) if request.text("classes") and not support else fitting
        encoder = fitting.encoder(given or asked, None if given else fitting.options.query_columns)
        if files.sheet and not encoder.model.modality.viewer(encoder.model.device):
            raise UsageError("'sheet' has no effect here: a contact sheet shows images. Leave it out.")
        columns = fitting.options.query_columns if query else fitting.options.support_columns
        rows = _rows_to_fill(encoder.reader, asked or given, columns, labelled=not query) if files.is_copy else None
        queries = list(rows.unlabelled.values()) if rows else encoder.reader.queries(asked, columns)
        lines_up = bool(rows or encoder.reader.table_of(asked, columns))
        fitted = fitting.from_keys(given, more, request.text("classes"), asked)
        classifier = fitted.classifier
        if classifier.support.given:
            say("\n".join(summary(*fitted)))
        if classifier.method.traits.transductive:
            say(f"method={classifier.method_name} is transductive here: an answer depends on the other queries.")
        answered = files.write(classifier, queries, rows, lines_up)
    shots, counts = Counter(example.class_name for example in classifier.support.examples), files.counts
    table = [[name, str(shots[name]), str(counts[name])] for name in classifier.classes]
    rejected = [[NONE_OF_THESE, "", str(counts[""])]] * bool(classifier.options.reject)
    say(aligned([["class", "support", "predicted"], *table, *rejected]))
    say(f"Wrote {' and '.join(str(path) for path in (files.out, files.sheet, files.to_label) if path)}")
    if files.to_label:
        say(f"Correct the labels in {files.to_label}, and run this command again with more_support={files.to_label}")
    if unread := len(queries) - answered:
        left = "stay without a label" if lines_up else "have no row"
        raise RunError(f"{unread} of {len(queries)} queries could not be read. They are named above, and {left}.")


def _rows_to_fill(reader: Reader, given: object, columns: ColumnNames, labelled: bool) -> Rows:
    if not (table := reader.table_of(given, columns)):
        raise UsageError(_NEEDS if labelled else "keep_columns=true copies a table, and query= is none. Leave it out.")
    rows = reader.rows(table, columns, labelled)
    if not rows.unlabelled:
        hint = "Name the inputs to label by query=." if labelled else "query.label_column names a new column."
        raise UsageError(f"No row of {table} has an input and an empty '{rows.label_column}'. {hint}")
    return rows


class _Files:
    """The answers, as a table of ours or a copy of the user's, and what was asked for beside them."""

    def __init__(self, request: Request, copied: Path | None) -> None:
        self.is_copy, self.counts, self._overwrite = bool(copied), Counter[str](), request.overwrite
        self._top_k, self._wanted = request.count("top_k") or 1, request.count("to_label") or 0
        own_suffix = copied.suffix.lower() if copied and copied.suffix.lower() in _COPIES else ".csv"
        out = self.out = request.output("out", f"predictions{own_suffix}")
        if out.suffix.lower() not in (*TABLE_SUFFIXES, ".txt", ""):
            raise UsageError(f"out={out} must name a CSV, TSV, JSON or .xlsx file.")
        self.sheet = request.output("sheet", "") if request.text("sheet") else None
        if self.sheet and self.sheet.suffix.lower() != ".html":
            raise UsageError(f"The contact sheet is a web page: end sheet={self.sheet} in .html.")
        request.make_room(out)
        name = f"to_label_{len(request.paths('more_support')) + 1}"
        suffix = WORKBOOK_SUFFIX if self._suffix == WORKBOOK_SUFFIX else ".csv"
        self.to_label = out.with_name(name + suffix) if self._wanted else None
        if self.sheet:
            request.make_room(self.sheet, "sheet")
        if self.to_label:
            request.make_room(self.to_label, key="folder for out")

    def write(self, classifier: Classifier, queries: Sequence[Example], rows: Rows | None, lines_up: bool) -> int:
        """Returns how many queries were answered. With `lines_up`, the others get a row too."""
        sheet, worth, answered = ContactSheet(classifier), WorthLabelling(classifier, self._wanted), 0
        ranks = range(2, min(self._top_k, len(classifier.classes)) + 1)
        columns = [CONFIDENCE, *(f"{column}_{rank}" for rank in ranks for column in ("label", CONFIDENCE))]

        def cells() -> Iterator[tuple[int, list[str | float]]]:
            nonlocal answered
            for place, answer in _with_progress(classifier, queries):
                if isinstance(answer, UsageError):
                    log.warning("%s", answer)
                    if lines_up and not rows:
                        yield place, [""] * (1 + len(columns))
                    continue
                answered, separator = answered + 1, classifier.options.separator
                self.counts.update(answer.label.split(separator) if separator else [answer.label])
                if self.sheet:
                    sheet.add(queries[place], answer)
                if self.to_label:
                    worth.add(queries[place], answer)
                runners_up = zip(ranks, list(answer.probabilities.items())[1:], strict=False)
                yield place, [*_cells(answer), *(cell for _, (label, p) in runners_up for cell in (label, round(p, 4)))]
            if not answered:
                raise UsageError("No query could be read.")

        if rows:
            lines = list(rows.unlabelled)
            answers = rows.answers(columns, {lines[place]: own for place, own in cells()})
            with publishing(self.out, self._overwrite) as partial:
                rows.table.write_copy(partial, self._suffix, rows.header, answers)
        else:
            plain = ([queries[place].origin, *own] for place, own in cells())
            write_csv(self.out, [INPUT, "label", *columns], plain, self._overwrite)
        if self.sheet:
            with publishing(self.sheet, self._overwrite) as partial:
                partial.write_text(sheet.page(), encoding="utf-8", errors="backslashreplace")
        if self.to_label:
            chosen = ([answer.input, *_cells(answer, is_for_review=True)] for _, answer in worth.chosen())
            write_csv(self.to_label, [INPUT, "label", CONFIDENCE], chosen, self._overwrite)
        return answered

    @property
    def _suffix(self) -> str:
        return self.out.suffix.lower()


def _with_progress(classifier: Classifier, queries: Sequence[Example]) -> Iterator[tuple[int, Prediction | UsageError]]:
    with Progress("predict", classifier.noun, len(queries)) as progress:
        for place, answer in classifier.answers(queries):
            progress.reach(place + 1)
            yield place, answer


def _cells(answer: Prediction, is_for_review: bool = False) -> list[str | float]:
    return [answer.label, marked(answer.confidence, answer.label, is_for_review)]
