"""The model that `predict` answers with, and the reader of its inputs."""

from collections.abc import Sequence
from dataclasses import fields

from fewshot.backbones.base import Backbone, TextBackbone
from fewshot.commands.checks import require_only_test_options
from fewshot.commands.idle_keys import idle_in_prediction, idle_on_trained_run, idle_without_training
from fewshot.commands.job_data import dataset_of
from fewshot.commands.model import Model, build_model
from fewshot.commands.origin import origin_of
from fewshot.commands.readers import ImageReader, Reader, TextReader
from fewshot.commands.stored_run import eval_config_name
from fewshot.config.catalog import Catalog
from fewshot.config.component import component
from fewshot.config.compose import compose_job
from fewshot.config.job import Job
from fewshot.config.overrides import key_of, value_of
from fewshot.data.base import Sizes
from fewshot.data.text.sentences import Columns
from fewshot.engine.devices import pick_device
from fewshot.errors import UsageError
from fewshot.logs import log
from fewshot.runs.results import is_finished

# They name the columns of the support and the queries, whatever data a run was trained on.
_COLUMN_KEYS = {f"dataset.{field.name}": field.name for field in fields(Columns)}


def model_for_prediction(overrides: Sequence[str], catalog: Catalog) -> tuple[Model, Reader]:
    if wrong := [word for word in overrides if not isinstance(word, str) or "=" not in word]:
        raise UsageError(f"Settings are written key=value, such as 'run={wrong[0]}'.")
    if value_of("dataset", overrides) or value_of("source", overrides):
        raise UsageError("predict reads no data set: the support set is its data. Leave dataset= and source= out.")
    columns = {name: value for key, name in _COLUMN_KEYS.items() if (value := value_of(key, overrides))}
    job = _job([word for word in overrides if key_of(word) not in _COLUMN_KEYS], catalog)
    model = _usable_model(job)
    backbone, preprocessing = model.origin.backbone, model.origin.preprocessing
    if isinstance(backbone, TextBackbone):
        return model, TextReader(backbone, Columns(**columns), model.device)
    assert preprocessing
    if columns:
        raise UsageError(
            f"'dataset.{next(iter(columns))}' has no effect here: the backbone reads images. Leave it out."
        )
    if preprocessing.held_size and "dataset.image_size" not in job.typed:
        sizes = preprocessing.held_size, preprocessing.size
        log.info("As in the run, images are first shrunk to %d px. dataset.image_size=%d keeps their detail.", *sizes)
    return model, ImageReader(preprocessing, model.device)


def _job(overrides: Sequence[str], catalog: Catalog) -> Job:
    if value_of("run", overrides):
        return compose_job(overrides, catalog, eval_config_name(overrides, catalog))
    job = compose_job(["dataset=folder", *overrides], catalog)
    if issubclass(component("backbone", job.settings.backbone, Backbone).cls, TextBackbone):
        return compose_job(["dataset=text_table", *overrides], catalog)
    return job


def _usable_model(job: Job) -> Model:
    settings, device = job.settings, pick_device(job.settings.device, job.settings.precision)
    model = build_model(settings, origin_of(settings, dataset_of(settings), job.run), device, Sizes(), job.run)
    job.refuse_typed(idle_in_prediction(model, job.typed))
    if job.run:
        require_only_test_options(model, job.typed)
        job.refuse_typed(idle_on_trained_run(model))
        if not is_finished(job.run):
            log.warning("The run is not finished.")
        return model
    model.require_usable_untrained("Train it first, then pass run=RUN.")
    if model.method.untrained_note:
        log.warning("%s", model.method.untrained_note)
    if not model.starts_from_weights:
        raise UsageError(
            f"backbone={settings.choices.backbone} would have random weights. Pass run=RUN, or a pretrained backbone: "
            "method=prototypes backbone=dinov2 for images, or backbone=transformer for text."
        )
    job.refuse_typed(idle_without_training(model))
    return model
