"""`fewshot fit`: choose, fit and calibrate a classifier, and save it as one file."""

from collections.abc import Sequence

from fewshot.config.catalog import Catalog
from fewshot.errors import UsageError
from fewshot.inference.fitting import Fitting
from fewshot.inference.model_file import write_classifier
from fewshot.inference.request import Request, working
from fewshot.inference.review import summary
from fewshot.terminal import say


def fit(words: Sequence[str], catalog: Catalog) -> None:
    request = Request("fit", words, ("support", "more_support", "classes"))
    support, out = request.path("support"), request.output("out", "model.fewshot")
    if not (support or request.text("classes") or request.text("run") or request.text("model")):
        raise UsageError(
            "fit needs support=PATH: a folder with a folder of images or texts for each class, or a table with labels."
        )
    request.make_room(out)
    with working():
        fitting = Fitting(request.overrides, catalog)
        fitting = fitting.for_names_alone(None) if request.text("classes") else fitting
        fitted = fitting.from_keys(fitting.opened(support), request.paths("more_support"), request.text("classes"))
        if fitted.classifier.support.examples:
            say("\n".join(summary(*fitted)))
        write_classifier(fitted.classifier, out, request.overwrite)
    say(f"Wrote {out}")
