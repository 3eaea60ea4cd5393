"""`predict` with a run that translates."""

from collections.abc import Sequence

from fewshot.config.catalog import Catalog
from fewshot.data.table.writing import TABLE_SUFFIXES
from fewshot.engine.arithmetic import arithmetic
from fewshot.errors import UsageError
from fewshot.inference.loading import load_models
from fewshot.inference.options import KEYS
from fewshot.inference.request import Request, working
from fewshot.library.objects import Objects
from fewshot.runs.csv_files import write_csv
from fewshot.runs.overwriting import publishing
from fewshot.terminal import say
from fewshot.translation.corpus import sentences_in
from fewshot.translation.method import Translation
from fewshot.translation.modality import MOST_TOKENS, SentencePairs

_USE = "fewshot predict run=RUN query=FILE to=LANGUAGE, where the file has a sentence on each line"


def fit(words: Sequence[str], catalog: Catalog) -> None:
    raise UsageError(f"A run that translates needs no fitting: {_USE}.")


def predict(words: Sequence[str], catalog: Catalog) -> None:
    unused = [*{*KEYS} - {"encoding"}, "classes", "keep_columns", "top_k", "to_label", "sheet"]
    request = Request("predict with a run that translates", words, ("query", "to", "encoding"), unused)
    query, language, out = request.path("query"), request.text("to"), request.output("out", "translations.csv")
    if not (query and language) or query.suffix.lower() in TABLE_SUFFIXES:
        raise UsageError(f"This run translates: {_USE}.")
    request.make_room(out)
    with working():
        lines = sentences_in(query, request.text("encoding"))
        [model] = load_models(request.overrides, catalog, Objects())
        method, modality = model.method.eval(), model.modality
        assert isinstance(method, Translation) and isinstance(modality, SentencePairs)
        if language not in method.backbone.languages:
            raise UsageError(f"The run writes {', '.join(method.backbone.languages)}, and not '{language}'.")
        for number, line in enumerate(lines, start=1):
            if len(line) > 50 * MOST_TOKENS or len(modality.vocabulary.pieces([line])[0]) > MOST_TOKENS:
                raise UsageError(f"{query}, line {number} has over {MOST_TOKENS} tokens. Give each sentence a line.")
        if not (sentences := list(dict.fromkeys(filter(None, lines)))):
            raise UsageError(f"{query} has no sentence.")
        with arithmetic(model.settings):
            written = dict(zip(sentences, modality.translations(method, sentences, language), strict=True))
    if out.suffix.lower() in TABLE_SUFFIXES:
        write_csv(out, ("input", "translation"), ((line, written.get(line, "")) for line in lines), request.overwrite)
    else:
        with publishing(out, request.overwrite) as partial:
            partial.write_text("".join(f"{written.get(line, '')}\n" for line in lines), encoding="utf-8")
    say(f"Wrote {out}: {len(lines)} lines in {language}")
