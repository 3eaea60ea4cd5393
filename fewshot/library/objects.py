"""A job from overrides, with a caller's own method class, backbone or tasks in place of those that a config names."""

import inspect
import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import nn

from fewshot.backbones.any_module import AnyModule
from fewshot.backbones.base import Backbone
from fewshot.backbones.copying import copy_of
from fewshot.backbones.task_norm import TaskNorm
from fewshot.config.catalog import Catalog
from fewshot.config.component import OBJECT_GROUPS, ObjectTarget, groups_of_objects, object_name
from fewshot.config.compose import compose_job
from fewshot.config.job import Job
from fewshot.config.options import options_of, user_path
from fewshot.config.overrides import value_of
from fewshot.config.recipes import Recipes
from fewshot.config.schema import BackboneUse
from fewshot.data.arrays import ArrayDataset
from fewshot.data.own_files import with_folders_by_content
from fewshot.errors import UsageError
from fewshot.methods.base import Method
from fewshot.model import weights_id
from fewshot.runs.code_identity import code_fingerprint
from fewshot.runs.reopening import config_name_for
from fewshot.runs.run import Run

AnyPath = str | PathLike[str]
GivenMethod = type[Method] | None
GivenBackbone = type[Backbone] | nn.Module | None
GivenDataset = type[ArrayDataset] | ArrayDataset | None


def catalog_of(config_dir: AnyPath | None) -> Catalog:
    return Catalog([] if config_dir is None else [Path(config_dir)])


@dataclass(frozen=True)
class Objects:
    method: GivenMethod = None
    backbone: GivenBackbone = None
    dataset: GivenDataset = None

    def __post_init__(self) -> None:
        if self.method is not None and not _is_complete(self.method, Method):
            raise UsageError(
                f"method= takes a complete subclass of fewshot.Method, and not {self.method!r:.80}. The class is built "
                "for each run; a built-in method can also be named, as in 'method=protonet'."
            )
        if not isinstance(self.backbone, nn.Module | None) and not _is_complete(self.backbone, Backbone):
            raise UsageError(
                "backbone= takes an nn.Module or a complete subclass of fewshot.Backbone, and not "
                f"{self.backbone!r:.80}. A built-in backbone can also be named, as in 'backbone=conv4'."
            )
        if not isinstance(self.dataset, ArrayDataset | None) and not _is_complete(self.dataset, ArrayDataset):
            raise UsageError(f"dataset= takes a fewshot.ArrayDataset or a complete subclass, not {self.dataset!r:.80}.")

    def job(self, overrides: Sequence[str], catalog: Catalog, verb: str = "eval") -> Job:
        if wrong := [word for word in overrides if not isinstance(word, str)]:
            raise UsageError(f"Settings are written as text, such as 'seed=1', and not as {wrong[0]!r:.80}.")
        overrides = with_folders_by_content(overrides)
        if value_of("run", overrides):
            return self._reopened(overrides, catalog, verb)
        for group in ("backbone", "dataset"):
            if getattr(self, group) is not None and value_of(group, overrides):
                raise UsageError(f"The {group} is given twice: by name, and as an object. Leave one out.")
        objects, words = self, list(overrides)
        for group in OBJECT_GROUPS:  # a built-in class is its config, with its recipes
            name = catalog.name_of(group, getattr(self, group))
            if name and not value_of(group, overrides):
                objects, words = replace(objects, **{group: None}), [f"{group}={name}", *words]
        return objects._new(words, catalog)

    def _new(self, overrides: Sequence[str], catalog: Catalog) -> Job:
        groups = [group for group in OBJECT_GROUPS if getattr(self, group) is not None]
        words = _free_keys(overrides, groups) + ["dataset=sinusoid"] * ("dataset" in groups)  # for its recipes
        job = compose_job(words, catalog)
        if self.method:
            is_named = any(value_of(key, overrides) for key in ("method", "experiment"))
            if not is_named and not value_of("recipe", overrides):
                names = job.settings.choices  # of the default method, whose recipe is not meant
                recipe = Recipes(catalog).file_for_a_class(names.source or names.dataset)
                job = compose_job([*words, f"recipe={recipe}"], catalog)
            job = _without_foreign_options(job, self.method, is_named)
        if self.dataset is not None:
            typed = {key: value for key, value in job.settings.dataset.items() if f"dataset.{key}" in job.overridden}
            job = replace(job, settings=replace(job.settings, dataset=typed))
        settings = job.settings
        if self.backbone is not None:  # nothing of the recipe's backbone applies to it
            own = {key: value for key, value in settings.backbone.items() if f"backbone.{key}" in job.overridden}
            use = {field.name: field.default for field in fields(BackboneUse)}
            pretrain = settings.pretrain if "pretrain" in job.overridden else None
            job = replace(job, settings=replace(settings, backbone=use | own, pretrain=pretrain))
        return self._put_into(job)

    def given_again(self, job: Job) -> Job:
        """For stored settings, which hold no code."""
        groups = groups_of_objects(job.settings)
        for group in set(OBJECT_GROUPS) - set(groups):
            if getattr(self, group) is not None:
                raise UsageError(f"The run names its own {group}. Leave {group}= out.")
        at_hand = {
            group: _class_at_hand(getattr(job.settings, group)) for group in groups if getattr(self, group) is None
        }
        return replace(self, **at_hand)._put_into(job)

    def _reopened(self, overrides: Sequence[str], catalog: Catalog, verb: str) -> Job:
        groups = groups_of_objects(Run(_run_folder(overrides)).config.settings)
        return self.given_again(
            compose_job(_free_keys(overrides, groups), catalog, config_name_for(overrides, catalog, verb))
        )

    def _put_into(self, job: Job) -> Job:
        settings = job.settings
        for group in OBJECT_GROUPS:
            if (given := getattr(self, group)) is not None:
                target = _class_target(given) if isinstance(given, type) else _instance_target(given, job)
                name = (given if isinstance(given, type) else type(given)).__name__
                section: dict[str, Any] = {group: {**getattr(settings, group), "_target_": target}}
                settings = replace(settings, **section, choices=replace(settings.choices, **{group: name}))
                if settings.recipe.kind == "paper":
                    settings = replace(settings, recipe=replace(settings.recipe, kind="adapted"))
        return replace(job, settings=settings)


def _without_foreign_options(job: Job, method: type[Method], is_named: bool) -> Job:
    """The default method lends a class no option. One that was named lends those that the class takes."""
    lent = options_of(method) if is_named else {}
    typed = {key.split(".")[1] for key in job.overridden if key.startswith("method.")}
    options = {
        key: value for key, value in job.settings.method.items() if key == "_target_" or key in typed or key in lent
    }
    return replace(job, settings=replace(job.settings, method=options))


def _is_complete(given: object, base: type) -> bool:
    return isinstance(given, type) and issubclass(given, base) and not inspect.isabstract(given)


def _run_folder(overrides: Sequence[str]) -> Path:
    return user_path(str(value_of("run", overrides)))


def _free_keys(overrides: Sequence[str], groups: Sequence[str]) -> list[str]:
    """No config lists an object's options, so Hydra must take any. They are then checked against its signature."""
    prefixes = tuple(f"{group}." for group in groups)
    return [f"++{word.lstrip('+')}" if word.lstrip("+").startswith(prefixes) else word for word in overrides]


def _class_target(cls: type) -> ObjectTarget:
    return ObjectTarget.of(cls, cls, f"{cls.__module__}:{cls.__qualname__}", code_fingerprint(cls))


def _class_at_hand(config: dict[str, Any]) -> Any:
    """The run's very class, if this process has it already. Nothing is imported, as a run may come from anyone."""
    module, _, name = str(object_name(config)).partition(":")
    found = vars(sys.modules[module]).get(name) if module in sys.modules else None
    is_part = any(_is_complete(found, base) for base in (Method, Backbone, ArrayDataset))
    return found if is_part and _class_target(found) == config["_target_"] else None  # type: ignore[arg-type]


def _instance_target(module: nn.Module | ArrayDataset, job: Job) -> ObjectTarget:
    if isinstance(module, ArrayDataset):
        return ObjectTarget.of(
            type(module), lambda: module, f"a {type(module).__qualname__}", code_fingerprint(module.task)
        )
    if any(isinstance(layer, TaskNorm) for layer in module.modules()):
        raise UsageError(
            "This backbone comes from a method that normalises within each task, and has no statistics for batch norm. "
            "Start from that run with backbone.init_from=RUN."
        )
    cls = type(module) if isinstance(module, Backbone) else AnyModule
    build = partial(_as_backbone, module, Run(job.run).data_record.pretrained if job.run else None)
    return ObjectTarget.of(cls, build, f"a {type(module).__qualname__}", code_fingerprint(module))


def _as_backbone(module: nn.Module, stored_name: str | None, example_shape: Any) -> Backbone:
    """The caller's own module is never trained, moved or changed."""
    twin = copy_of(module).cpu().float()
    backbone = twin if isinstance(twin, Backbone) else AnyModule(twin)
    backbone.precision, backbone.lets_features_through = "fp32", False
    if any(map(nn.parameter.is_lazy, backbone.parameters())):
        with torch.no_grad():
            backbone.eval()(torch.zeros(2, *example_shape))
    # Nothing says what its weights have seen, so results count them as pretrained.
    if backbone.state_dict():
        backbone.pretrained = stored_name or f"those of the given {type(module).__name__} ({weights_id(backbone)[:8]})"
    return backbone
