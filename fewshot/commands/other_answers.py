"""`fit` and `predict` answer with classes, unless their keys show boxes or a run that translates."""

from collections.abc import Sequence

from fewshot.config.options import user_path
from fewshot.config.overrides import value_of
from fewshot.detection.layouts import holds_boxes
from fewshot.inference.model_file import is_of_kind
from fewshot.runs.layout import CONFIG
from fewshot.runs.stored_config import read_config

_PACKAGES = ("fewshot.detection", "fewshot.translation")


def module_for(verb: str, words: Sequence[str]) -> str:
    """That which has the function `verb`."""
    run, model, support = (
        user_path(text) if (text := value_of(key, words)) else None for key in ("run", "model", "support")
    )
    if run and (run / CONFIG).is_file():
        backbone = str(read_config(run).settings.backbone.get("_target_"))
        package = next(filter(backbone.startswith, _PACKAGES), None)
    elif model:
        package = _PACKAGES[0] if is_of_kind(model, "detector") else None
    elif backbone := value_of("backbone", words) or "":
        package = _PACKAGES[0] if backbone == "detector" else None
    else:
        package = _PACKAGES[0] if support and holds_boxes(support) else None
    return f"{package}.commands" if package else f"fewshot.commands.{verb}"
