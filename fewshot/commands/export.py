"""`fewshot export`: a saved classifier as ONNX, or as a `torch.export` program."""

from collections.abc import Sequence

from fewshot.config.catalog import Catalog
from fewshot.errors import UsageError
from fewshot.inference.export import export_classifier
from fewshot.inference.fitting import Fitting
from fewshot.inference.options import COLUMN_KEYS
from fewshot.inference.request import Request, working
from fewshot.terminal import say


def export(words: Sequence[str], catalog: Catalog) -> None:
    request = Request("export", words, (), unused=("device", "precision", *COLUMN_KEYS))
    out = request.output("out", "model.onnx")
    if not request.text("model") or out.suffix.lower() not in (".onnx", ".pt2"):
        raise UsageError("export needs model=FILE, as `fewshot fit` wrote it, and an out= that ends in .onnx or .pt2.")
    request.make_room(out)
    with working():
        classifier = Fitting([*request.overrides, "device=cpu", "precision=fp32"], catalog).stored
        assert classifier
        written = export_classifier(classifier, out, request.overwrite)
    say(f"Wrote {', '.join(map(str, written))}")
