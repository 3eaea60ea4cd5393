"""A classifier by scikit-learn's conventions. It needs that library only where the library calls it."""

from collections.abc import Sequence
from inspect import signature
from typing import Any, Self

import numpy as np

from fewshot.config.overrides import quoted
from fewshot.errors import UsageError
from fewshot.inference.predictor import Predictor


class FewShotClassifier:
    """`X` holds texts, paths of images, images, or rows of features. `predict` gives labels as `y` has them.

    `backbone` is a value of `backbone.name`, and `settings` are any further overrides of `fewshot fit`.
    """

    def __init__(
        self,
        method: str | None = None,
        backbone: str | None = None,
        class_names: bool = True,
        settings: Sequence[str] = (),
    ) -> None:
        self.method, self.backbone, self.class_names, self.settings = method, backbone, class_names, settings

    def fit(self, X: Any, y: Any) -> Self:
        named = {"method": self.method, "backbone.name": self.backbone and quoted(str(self.backbone))}
        words = [f"{key}={value}" for key, value in named.items() if value]
        self.predictor_ = Predictor(*words, f"class_names={bool(self.class_names)}", *self.settings).fit(X, y)
        self.classes_ = self.predictor_.classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        if not hasattr(self, "predictor_"):
            raise UsageError("There is no support set yet. Call fit(X, y) first.")
        return self.predictor_.predict_proba(X)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        return float(np.average(self.predict(X) == np.ravel(y), weights=sample_weight))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        if unknown := sorted(params.keys() - self.get_params().keys()):
            raise ValueError(f"There is no parameter {unknown[0]!r}. They are {', '.join(self.get_params())}.")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.get_params().items())})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(one_d_array=True, three_d_array=True, sparse=True, string=True)
        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags(), input_tags=inputs)
