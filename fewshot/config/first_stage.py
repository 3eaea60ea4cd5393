"""`pretrain=NAME`: the job of the run that another's backbone starts from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from fewshot.config.catalog import Catalog
from fewshot.config.component import own_options
from fewshot.config.compose import as_option, compose_job
from fewshot.config.flat import leaves
from fewshot.config.job import Job
from fewshot.config.overrides import as_typed
from fewshot.config.papers import paper_names, recipes_of
from fewshot.config.recipes import Recipes
from fewshot.config.schema import ClassVectorSettings, Settings
from fewshot.errors import UsageError, did_you_mean

# What the first stage takes from the job, unless `first_stage.*` says otherwise. The rest is its own recipe's, so that
# every method finds the same run.
_SHARED = ("seed", "device", "precision", "deterministic", "data_dir", "cache_dir", "tracker", "overwrite")
_ALWAYS_SHARED = ("dataset", "source", "preprocessing")
_OF_SESSIONS = ("protocol", "base_classes", "sessions", "ways", "shots", "query")


def first_stage_of(job: Job) -> Job | None:
    second, catalog = job.settings, Catalog(job.config_dirs)
    if not (name := second.pretrain):
        return None
    own = leaves(second.first_stage or {})
    for key in own:
        group, _, option = key.partition(".")
        is_of_the_network = group == "backbone" and own_options(group, {option: None})
        if is_of_the_network or group in (*_ALWAYS_SHARED, "experiment", "recipe", "run_dir", "restart", "pretrain"):
            raise UsageError(
                f"'first_stage.{key}' cannot be set. The first stage takes that from the job, or from pretrain=."
            )
    words = [*_naming(name, second, catalog), *(f"{key}={as_typed(value)}" for key, value in own.items())]
    words = [f"budget={second.recipe.budget}", *words] if second.recipe.budget in ("short", "smoke") else words
    with in_the_first_stage():
        first = compose_job(words, catalog).settings
    if first.pretrain:
        raise UsageError(f"pretrain={name} has a first stage of its own. Train it, then use backbone.init_from=RUN.")
    # The keys that say how a backbone is used, such as `frozen`, are the first stage's own too.
    use = {key: value for key, value in first.backbone.items() if key not in own_options("backbone", first.backbone)}
    settings = replace(
        first,
        **{key: getattr(second, key) for key in (*_SHARED, *_ALWAYS_SHARED) if key not in own},
        restart=second.restart and job.restarts_first_stage,
        backbone=use | own_options("backbone", second.backbone),
        choices=replace(second.choices, method=first.choices.method),
        train=replace(first.train, cuda_graph=own.get("train.cuda_graph", second.train.cuda_graph)),
    )
    if not first.episode.shot and second.class_vectors != ClassVectorSettings():  # it is zero-shot, and reads them
        settings = replace(settings, class_vectors=second.class_vectors)
    if second.eval.protocol == "incremental":  # which has other base classes
        shared = {key: getattr(second.eval, key) for key in _OF_SESSIONS}
        settings = replace(settings, eval=replace(settings.eval, **shared))
    inherited = [
        key for key in second.recipe.changed if key.partition(".")[0] in (*_SHARED, *_ALWAYS_SHARED, "backbone")
    ]
    settings = replace(
        settings, recipe=replace(first.recipe, changed=tuple(sorted({*first.recipe.changed, *inherited})))
    )
    return Job(settings, frozenset(own), outputs=job.outputs, config_dirs=job.config_dirs)


def _naming(name: str, second: Settings, catalog: Catalog) -> list[str]:
    if name in catalog.files("experiment"):
        return [f"experiment={name}"]
    if name not in paper_names():
        advice = did_you_mean(name, [*catalog.files("experiment"), *paper_names()])
        raise UsageError(f"'pretrain' names an experiment or a paper's recipe, and there is no '{name}'.{advice}")
    names, method = second.choices, recipes_of(name)[0].method
    backbone = names.backbone if names.backbone in catalog.files("backbone") else None
    if not (recipe := Recipes(catalog).published(name, names.dataset, names.source, method, backbone)):
        raise UsageError(f"pretrain={name} has no settings for {names.source or names.dataset}. Name an experiment.")
    chosen = {"method": method, "dataset": names.dataset, "source": names.source, "backbone": backbone}
    return [f"recipe={as_option(recipe)}", *(f"{group}={choice}" for group, choice in chosen.items() if choice)]


@contextmanager
def in_the_first_stage() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        hint = "Its keys are set as first_stage.KEY=VALUE, and pretrain=null leaves it out."
        raise type(error)(f"In the first stage, which pretrain= names: {error}\n{hint}") from error
