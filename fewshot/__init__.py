"""Few-shot learning experiments.

The public interface is `__all__`: here, in `fewshot.methods` and in `fewshot.backbones`.
"""

# ruff: noqa: F401
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

_HOMES = {
    "api": ("episodes", "evaluate", "load", "train", "write_report"),
    "backbones.base": ("Backbone",),
    "data.arrays": ("ArrayDataset",),
    "data.dataset": ("ImageDataset",),
    "data.episode": ("Episode",),
    "data.preprocessing": ("Preprocessing",),
    "data.samplers": ("Sampler",),
    "data.source": ("Picture", "Source"),
    "detection.detector": ("Detector",),
    "errors": ("RunError", "UsageError"),
    "inference.classifier": ("Prediction",),
    "inference.estimator": ("FewShotClassifier",),
    "inference.predictor": ("Predictor",),
    "methods.base": ("EmbeddingMethod", "Method", "Setup"),
    "methods.traits": ("Traits",),
    "metrics": ("Metric",),
    "protocols.base": ("Protocol",),
    "tasks": ("Classification", "Regression", "Task"),
}
__all__ = sorted(name for names in _HOMES.values() for name in names)

if TYPE_CHECKING:
    from fewshot.api import episodes, evaluate, load, train, write_report
    from fewshot.backbones.base import Backbone
    from fewshot.data.arrays import ArrayDataset
    from fewshot.data.dataset import ImageDataset
    from fewshot.data.episode import Episode
    from fewshot.data.preprocessing import Preprocessing
    from fewshot.data.samplers import Sampler
    from fewshot.data.source import Picture, Source
    from fewshot.detection.detector import Detector
    from fewshot.errors import RunError, UsageError
    from fewshot.inference.classifier import Prediction
    from fewshot.inference.estimator import FewShotClassifier
    from fewshot.inference.predictor import Predictor
    from fewshot.methods.base import EmbeddingMethod, Method, Setup
    from fewshot.methods.traits import Traits
    from fewshot.metrics import Metric
    from fewshot.protocols.base import Protocol
    from fewshot.tasks import Classification, Regression, Task


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` and `list` do not wait for torch.
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"fewshot.{module}"), name)
    if name in ("methods", "backbones"):
        return import_module(f"fewshot.{name}")
    raise AttributeError(f"module 'fewshot' has no attribute {name!r}")
