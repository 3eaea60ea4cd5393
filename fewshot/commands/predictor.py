"""Class names for images, given a few examples of each class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from fewshot.commands.checks import require_only_test_options
from fewshot.commands.experiment import dataset_of
from fewshot.commands.idle_keys import idle_in_prediction, idle_on_trained_run, idle_without_training
from fewshot.commands.model import Model, build_model
from fewshot.commands.origin import origin_of
from fewshot.commands.stored_run import eval_config_name
from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.config.overrides import value_of
from fewshot.data.decode import Pixels, decode_all, require_readable
from fewshot.data.given import Support, support_pictures
from fewshot.data.inputs import InputMaker, from_pixels
from fewshot.data.source import Picture
from fewshot.engine.chunks import chunked
from fewshot.engine.classifier import Classifier, Encoder
from fewshot.engine.devices import pick_device
from fewshot.errors import UsageError
from fewshot.logs import log
from fewshot.runs.results import is_finished

_IMAGES_AT_ONCE = 256


@dataclass(frozen=True)
class Prediction:
    input: str  # the path, or which of the given images it is
    label: str
    confidence: float
    probabilities: dict[str, float]  # of every class, the likeliest first


class FittedModel:
    """A model with a support set."""

    def __init__(self, model: Model, support: Support) -> None:
        self.model, self.pictures = model, support_pictures(support)
        self.classes = sorted({picture.class_name for picture in self.pictures})
        self._require_fit()
        preprocessing = model.origin.preprocessing
        self._format, self._as_inputs = preprocessing.held_format, InputMaker(preprocessing, model.device)
        self._encoder = Encoder(model.method, preprocessing.shape, model.device, bool(model.frozen_features))

        decoded = [pixels for _, pixels in decode_all(self.pictures, self._format)]
        require_readable([error for error in decoded if isinstance(error, UsageError)])
        pixels = [each for each in decoded if isinstance(each, Pixels)]
        self._digests = [each.digest for each in pixels]
        self._tell_of_contradictions()
        label_of = {name: label for label, name in enumerate(self.classes)}
        labels = torch.tensor([label_of[picture.class_name] for picture in self.pictures], device=model.device)
        self._classifier = Classifier(self._encoder, self._encoded(pixels), labels, len(self.classes))

    def answers(self, queries: Sequence[Picture]) -> Iterator[tuple[int, Prediction | UsageError]]:
        """Each query's place with its answer, or with why it cannot be read. One group is in memory at a time."""
        for places in self._groups(len(queries)):
            decoded = [pixels for _, pixels in decode_all((queries[place] for place in places), self._format)]
            readable = [each for each in decoded if isinstance(each, Pixels)]
            if len(readable) == 1 and self.model.method.transductive:
                name, cure = self.model.settings.choices.method, self.model.method.cure_for_one_query
                raise UsageError(f"method={name} is transductive here, and needs several queries. {cure}")
            rows = iter(self._classifier.probabilities(self._encoded(readable)).tolist() if readable else [])
            for place, each in zip(places, decoded, strict=True):
                yield place, each if isinstance(each, UsageError) else self._prediction(queries[place], next(rows))

    def held_out(self) -> list[tuple[Picture, str]]:
        """Support images, each with the class that the rest of the support set gives it."""
        answers = self._classifier.held_out_answers(self._digests)
        return [(self.pictures[place], self.classes[label]) for place, label in answers]

    def _groups(self, queries: int) -> list[range]:
        size = self._encoder.queries_at_once
        if not self.model.method.transductive:
            return chunked(range(queries), size)
        # Dealt out in turn: neighbouring files are often of one class, and the method expects a mixture.
        groups = -(-queries // size)
        return [range(first, queries, groups) for first in range(groups)]

    def _encoded(self, images: Sequence[Pixels]) -> Tensor:
        parts, size = [], self._format.size
        for batch in chunked(range(len(images)), _IMAGES_AT_ONCE):
            values = torch.frombuffer(bytearray().join(images[place].values for place in batch), dtype=torch.uint8)
            pixels = values.view(len(batch), size, size, -1).to(self.model.device)
            parts.append(self._encoder(self._as_inputs(from_pixels(pixels))))
        return torch.cat(parts)

    def _prediction(self, query: Picture, probabilities: list[float]) -> Prediction:
        ranked = sorted(zip(self.classes, probabilities, strict=True), key=lambda pair: -pair[1])
        return Prediction(query.origin, *ranked[0], dict(ranked))

    def _require_fit(self) -> None:
        name, way, fixed_way = self.model.settings.choices.method, len(self.classes), self.model.method.fixed_way
        if way < 2:
            found = f"only the class '{self.classes[0]}'" if way else "no image"
            raise UsageError(f"The support has {found}. It needs a folder of images for each of two or more classes.")
        if fixed_way not in (None, way):
            raise UsageError(
                f"method={name} has a fixed head of {fixed_way} classes, and the support has {way}. Train it with "
                f"episode.way={way}, or use a method that takes any number, such as protonet or prototypes."
            )

    def _tell_of_contradictions(self) -> None:
        first: dict[str, Picture] = {}
        for picture, digest in zip(self.pictures, self._digests, strict=True):
            if first.setdefault(digest, picture).class_name != picture.class_name:
                log.warning("The same image is in two classes: %s = %s", first[digest].origin, picture.origin)


def model_for_prediction(overrides: Sequence[str], catalog: Catalog) -> Model:
    if wrong := [word for word in overrides if not isinstance(word, str) or "=" not in word]:
        raise UsageError(f"Settings are written key=value, such as 'run={wrong[0]}'.")
    if value_of("dataset", overrides):
        raise UsageError("predict reads no data set: the support set is its data. Leave dataset= out.")
    own_data = [] if value_of("run", overrides) else ["dataset=folder"]
    job = compose_job([*own_data, *overrides], catalog, eval_config_name(overrides, catalog))
    settings, device = job.settings, pick_device(job.settings.device, job.settings.precision)
    model = build_model(settings, origin_of(settings, dataset_of(settings), job.run), device, 0, job.run)
    job.refuse_typed(idle_in_prediction(model, job.typed))
    if (held := model.origin.preprocessing.held_size) and "dataset.image_size" not in job.typed:
        size = model.origin.preprocessing.size
        log.info(
            "As in the run, images are first shrunk to %d px. dataset.image_size=%d keeps their detail.", held, size
        )
    if job.run:
        require_only_test_options(model, job.typed)
        job.refuse_typed(idle_on_trained_run(model))
        if not is_finished(job.run):
            log.warning("The run is not finished.")
        return model
    model.require_usable_untrained("Train it first, then pass run=RUN.")
    if not model.starts_from_weights:
        raise UsageError(
            f"backbone={settings.choices.backbone} would have random weights. Pass run=RUN, or a pretrained backbone: "
            "method=prototypes backbone=dinov2"
        )
    job.refuse_typed(idle_without_training(model))
    return model
