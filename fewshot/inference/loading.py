"""The model that `predict` answers with: a run's, or a method on a pretrained backbone. No data set is opened."""

from collections.abc import Sequence

from fewshot import unused_keys
from fewshot.backbones.base import Backbone
from fewshot.config.catalog import Catalog
from fewshot.config.component import component
from fewshot.config.job import Job
from fewshot.config.overrides import value_of
from fewshot.config.schema import Settings
from fewshot.data.base import WITHOUT_DATA, Dataset
from fewshot.engine.devices import pick_device
from fewshot.errors import UsageError
from fewshot.foreign.checkpoint import with_keys_of_its_checkpoint
from fewshot.library.objects import Objects
from fewshot.logs import log
from fewshot.methods.base import Method
from fewshot.modalities import modality_of
from fewshot.model import Model, build_model, load_backbone
from fewshot.protocols import protocol_for
from fewshot.protocols.base import Protocol
from fewshot.protocols.requirements import require_fitting_episode
from fewshot.runs.run import Run


def load_models(overrides: Sequence[str], catalog: Catalog, objects: Objects, heads: Sequence[str] = ()) -> list[Model]:
    """One model, or one for each of the methods `heads`. Those share a backbone, and so must leave it as it is."""
    if value_of("dataset", overrides) or value_of("source", overrides):
        raise UsageError("predict reads no data set: the support set is its data. Leave dataset= and source= out.")
    jobs = [_job([*overrides, *method], catalog, objects) for method in [[f"method={each}"] for each in heads] or [[]]]
    jobs = [*map(with_keys_of_its_checkpoint, jobs)]
    settings, run = jobs[0].settings, Run(jobs[0].run) if jobs[0].run else None
    device, protocol = pick_device(settings.device, settings.precision), protocol_of(settings)
    loaded = load_backbone(settings, dataset_of(settings), run)
    require_fitting_episode(settings, dataset_of(settings), protocol.has_support)
    of_data = loaded.earlier.record.setup_fields if run and loaded.earlier else WITHOUT_DATA
    models = [build_model(job.settings, loaded, device, of_data, run) for job in jobs]
    _require_usable(models[0], protocol, jobs[0])
    loaded.modality.prepare_for_prediction(jobs[0].overridden)
    for note in loaded.modality.notes_for_prediction(jobs[0].overridden):
        log.info("%s", note)
    return models


def dataset_of(settings: Settings) -> Dataset:
    return component("dataset", settings.dataset, Dataset).build()


def protocol_of(settings: Settings) -> type[Protocol]:
    return protocol_for(component("method", settings.method, Method).cls, dataset_of(settings))


def _job(overrides: Sequence[str], catalog: Catalog, objects: Objects) -> Job:
    if value_of("run", overrides):
        return objects.job(overrides, catalog)
    # A paper's recipe is for training. Ours name the backbone, which says whose recipes apply.
    overrides = ["budget=short", *overrides]
    job = objects.job(["dataset=folder", *overrides], catalog)
    dataset = modality_of(component("backbone", job.settings.backbone, Backbone).cls).own_dataset
    return job if dataset == job.settings.choices.dataset else objects.job([f"dataset={dataset}", *overrides], catalog)


def _require_usable(model: Model, protocol: type[Protocol], job: Job) -> None:
    job.refuse_unused(unused_keys.in_prediction(job.overridden))
    if job.run:
        model.require_only_test_options(job.overridden)
        job.refuse_unused(unused_keys.on_trained_run() | unused_keys.of_model(model, protocol))
        if not Run(job.run).is_finished:
            log.warning("The run is not finished.")
        return
    model.require_usable_untrained("Train it first, then pass run=RUN.")
    if model.untrained_note:
        log.warning("%s", model.untrained_note)
    if model.has_random_weights:
        raise UsageError(
            f"backbone={model.settings.choices.backbone} would have random weights. Pass run=RUN, or leave "
            "backbone= out, and a pretrained one is chosen."
        )
    job.refuse_unused(unused_keys.without_training() | unused_keys.of_model(model, protocol))
