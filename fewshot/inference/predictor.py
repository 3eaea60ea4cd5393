"""The Python interface to a user's own classifier."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from numbers import Real
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from fewshot.config.options import user_path
from fewshot.config.overrides import quoted
from fewshot.data.decode import require_readable
from fewshot.data.given import Images, Support, listed
from fewshot.data.table.frame import Frame, is_frame
from fewshot.engine.arithmetic import arithmetic
from fewshot.errors import UsageError
from fewshot.inference.classifier import Classifier, Prediction
from fewshot.inference.encoder import Encoder
from fewshot.inference.fitting import Fitting, with_more
from fewshot.inference.model_file import write_classifier
from fewshot.inference.options import Options
from fewshot.inference.pairs import UNCALIBRATED, PairCalibration, pair_scores
from fewshot.inference.request import make_room
from fewshot.inference.review import WorthLabelling, cautions, probably_mislabelled, summary
from fewshot.library.objects import AnyPath, GivenBackbone, GivenMethod, Objects, catalog_of
from fewshot.logs import log
from fewshot.modalities.guesses import CONFIDENCE, marked
from fewshot.modalities.reader import Example, opened


class Predictor:
    """`fit` and `predict` as an object. It takes the commands' overrides, and chooses what they do not name."""

    @arithmetic()
    def __init__(
        self,
        *overrides: str,
        method: GivenMethod = None,
        backbone: GivenBackbone = None,
        config_dir: AnyPath | None = None,
        settings: Sequence[str] = (),
    ) -> None:
        """`settings` are overrides too, under the name by which `get_params` gives them."""
        settings = (*overrides, *settings) if overrides else settings
        self._params = {"settings": settings, "method": method, "backbone": backbone, "config_dir": config_dir}
        self._labels: np.ndarray | None = None  # as `y` has them
        self._fitting = Fitting(settings, catalog_of(config_dir), Objects(method, backbone))
        self._classifier = self._fitting.without_support()
        self._candidates: Sequence[Classifier] = ()

    @classmethod
    def load(cls, file: AnyPath, *overrides: str, **objects: Any) -> Self:
        """What `save` or `fewshot fit` wrote. The further arguments are those of the constructor."""
        return cls(f"model={quoted(str(file))}", *overrides, **objects)

    @arithmetic()
    def fit(self, support: Support | Sequence[Any], y: Any = None) -> Self:
        """Take a folder with a folder for each class, a table, or {class name: inputs}, in place of earlier examples.

        Or take inputs and their labels `y`; or class names alone.
        """
        fitting, labels = self._fitting, None
        if y is not None:
            (support, labels), fitting = _by_class(support, y), copy(fitting)
            fitting.options = Options({"separator": "none"}) | fitting.options
        self._classifier, self._candidates = fitting.fit(support)
        self._labels = labels
        return self._after_warnings()

    @property
    def classes_(self) -> np.ndarray:
        """Sorted, and of the type that `y` had."""
        if self._classifier is None:
            raise AttributeError("There are no classes yet. Call fit first.")
        classes = self._classifier.classes
        return (
            self._labels
            if self._labels is not None and set(map(str, self._labels)) == set(classes)
            else np.array(classes)
        )

    def predict_proba(self, inputs: Any) -> np.ndarray:
        """[inputs, classes], in the order of `classes_`."""
        answers, names = self.predict(inputs if self._labels is None else _rows(inputs)), list(map(str, self.classes_))
        return np.array([[each.probabilities[name] for name in names] for each in answers]).reshape(-1, len(names))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments that make an unfitted copy."""
        return dict(self._params)

    @arithmetic()
    def add(self, support: Support) -> Self:
        """Take further examples, of old classes or new ones. An input that is known already gets its new label."""
        self._classifier, self._candidates = with_more(self._fitted(), [support]), ()
        return self._after_warnings()

    @arithmetic()
    def predict(self, images: Images) -> list[Prediction]:
        """In the order of `images`: paths of files or folders, PIL images, or tensors as [channels, height, width].

        For text, strings, in which a tuple of two is a pair, or `Path`s. Either kind may come as a table.
        """
        return self._answers(self._examples(self._fitted().encoder, images))

    @arithmetic()
    def fill(self, frame: Any) -> Any:
        """A copy of a DataFrame, with its empty labels filled in and a column `confidence` after its own."""
        if not isinstance(table := opened(frame), Frame):
            raise UsageError("fill takes a pandas DataFrame. For a file, use `fewshot predict support=FILE`.")
        rows = self._fitted().encoder.reader.rows(table, self._fitting.options.query_columns, labelled=False)
        answers = zip(rows.unlabelled, self._answers(list(rows.unlabelled.values())), strict=True)
        cells: dict[int, list[str | float]] = {
            line: [own.label, marked(own.confidence, own.label)] for line, own in answers
        }
        return table.filled_copy(rows.header, rows.answers([CONFIDENCE], cells))

    @arithmetic()
    def to_label(self, inputs: Images, count: int) -> list[int]:
        """The places of the inputs that are most worth labelling: uncertain, and unlike each other."""
        queries, worth = self._examples(self._fitted().encoder, inputs), WorthLabelling(self._fitted(), count)
        for query, answer in zip(queries, self._answers(queries), strict=True):
            worth.add(query, answer)
        return [place for place, _ in worth.chosen()]

    @arithmetic()
    def mislabelled(self) -> list[tuple[str, str, str]]:
        """Each support example that is probably mislabelled: the input, its label, and the likelier one."""
        return list(probably_mislabelled(self._fitted()))

    @arithmetic()
    def summary(self) -> str:
        """What `fewshot fit` prints."""
        return "\n".join(summary(self._fitted(), self._candidates))

    @arithmetic()
    def leave_one_out(self) -> float | None:
        """The accuracy on support examples that are held out in turn; None where no class has two."""
        scored = self._fitted().held_out
        return int(scored.right.sum()) / len(scored) if scored else None

    def save(self, file: AnyPath, *, overwrite: bool = False) -> None:
        make_room(path := user_path(file), overwrite, key="file")
        write_classifier(self._fitted(), path, overwrite)

    @arithmetic()
    def embed(self, inputs: Images) -> Tensor:
        """[inputs, features], on the CPU. It needs no support set."""
        encoder = self._encoder(given := listed(inputs) if isinstance(inputs, Iterator) else inputs)
        return encoder.features(self._examples(encoder, given)).flatten(1).cpu()

    @arithmetic()
    def similarity(self, left: Images, right: Images) -> Tensor:
        """For each pair, the probability of one class. It is calibrated on the pairs of the support set."""
        encoder = self._encoder(left := listed(left) if isinstance(left, Iterator) else left)
        scores = pair_scores(encoder, self._examples(encoder, left), self._examples(encoder, right))
        if not (calibration := PairCalibration.of_support(self._classifier) if self._classifier else None):
            log.warning(UNCALIBRATED)
        return torch.from_numpy((calibration or PairCalibration())(scores))

    def _after_warnings(self) -> Self:
        for caution in cautions(self._fitted()):
            log.warning("%s", caution)
        return self

    def _encoder(self, given: object) -> Encoder:
        columns = self._fitting.options.query_columns
        return (
            self._classifier.encoder
            if self._classifier
            else self._fitting.only_encoder(self._fitting.opened(given), columns)
        )

    def _examples(self, encoder: Encoder, given: object) -> Sequence[Example]:
        return encoder.reader.queries(given, self._fitting.options.query_columns)

    def _answers(self, queries: Sequence[Example]) -> list[Prediction]:
        answers = dict(self._fitted().answers(queries))
        require_readable([answer for answer in answers.values() if isinstance(answer, UsageError)])
        return [answer for _, answer in sorted(answers.items()) if isinstance(answer, Prediction)]

    def _fitted(self) -> Classifier:
        if self._classifier is None:
            raise UsageError("There is no support set yet. Call fit(support) first.")
        return self._classifier


def _rows(inputs: Any) -> list[Any]:
    """Of what scikit-learn calls X."""
    if isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable):
        raise UsageError(f"X must be a list, an array or a column of inputs, and not {inputs!r:.80}.")
    table: Any = inputs.toarray() if hasattr(inputs, "toarray") else inputs.to_numpy() if is_frame(inputs) else inputs  # type: ignore[attr-defined]
    rows = listed(table)
    if all(isinstance(row, list | tuple) and all(isinstance(cell, Real) for cell in row) for row in rows):
        return [np.array(row) for row in rows]
    is_text = (
        isinstance(table, np.ndarray)
        and table.ndim == 2
        and table.size
        and not isinstance(table[0, 0], Real | np.bool_)
    )
    return [row[0] if len(row) == 1 else tuple(row) for row in table.tolist()] if is_text else rows


def _by_class(inputs: Any, y: Any) -> tuple[dict[str, list[Any]], np.ndarray]:
    rows, labels = _rows(inputs), np.asarray(y)
    if labels.shape not in ((len(rows),), (len(rows), 1)):
        raise UsageError(f"y must hold one label for each of the {len(rows)} inputs, and its shape is {labels.shape}.")
    if missing := [
        place for place, label in enumerate(labels.ravel()) if label is None or str(label) in ("nan", "<NA>", "")
    ]:
        raise UsageError(f"The label number {missing[0]} of y is missing.")
    support: dict[str, list[Any]] = {}
    for row, label in zip(rows, labels.ravel(), strict=True):
        support.setdefault(str(label), []).append(row)
    return support, np.unique(labels)
