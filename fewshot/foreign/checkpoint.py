"""`weights=` and `backbone.weights=`: another code base's files, for a whole method or for its backbone."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fewshot.backbones.base import Backbone
from fewshot.config.component import backbone_use
from fewshot.config.job import Job
from fewshot.config.schema import Settings
from fewshot.errors import UsageError, first_few
from fewshot.foreign.files import Tensors, read_tensors
from fewshot.foreign.layouts import Layout, Options, layout_of, told_apart
from fewshot.foreign.matching import by_name, fill, in_order
from fewshot.logs import log
from fewshot.methods.base import Method

_CIFAR_SIZE = 32


@dataclass(frozen=True)
class ForeignCheckpoint:
    paths: Sequence[Path]
    tensors: Tensors
    layout: Layout | None

    @staticmethod
    def named_in(settings: Settings) -> "ForeignCheckpoint | None":
        of_backbone = backbone_use(settings.backbone).weights
        if not (paths := settings.weights or ([of_backbone] if of_backbone else [])):
            return None
        if settings.has_parent or (of_backbone and settings.weights):
            raise UsageError("weights, backbone.weights and another run each name weights to start from. Name one.")
        tensors: Tensors = {}
        for path in paths:
            if twice := tensors.keys() & (own := told_apart(read_tensors(path))).keys():
                raise UsageError(f"Several of the files in weights= have {min(twice)}. Name one method's files.")
            tensors |= own
        layout = layout_of(tensors)
        kept = {name: tensor for name, tensor in tensors.items() if not (layout and re.match(layout.copies, name))}
        return ForeignCheckpoint(paths, kept, layout)

    def __str__(self) -> str:
        return " and ".join(path.name for path in self.paths)

    def load_backbone(self, backbone: Backbone) -> Tensors:
        """Returns the other tensors."""
        network = getattr(backbone, "network", backbone)  # a library's own names
        with self._fitting("backbone"):
            if self.layout and type(backbone).__name__ in self.layout.networks:
                rest = dict(self.tensors)
                named = in_order(_taken(rest, self.layout.backbone), backbone.named_modules())
                _require_all(named, [name for name in backbone.state_dict() if "num_batches" not in name])
            else:
                kinds = f"a {' or a '.join(self.layout.networks)}" if self.layout else "of no layout that fewshot knows"
                named, rest = by_name(self.tensors, network, f"Its network is {kinds}")
            fill(network, named)
        return rest

    def load_head(self, method: Method, rest: Tensors) -> bool:
        """All the tensors that `load_backbone` left. Returns whether the method took any."""
        rest, layout = dict(rest), self.layout
        own = [name for name, _ in method.named_parameters() if not name.startswith("backbone.")]
        with self._fitting("method"):
            if layout:
                classifier = _taken(rest, layout.classifier) if "head.weight" not in own else {}
                named = layout.head(rest)
                if compared := _taken(rest, layout.compared):
                    outside = [each for each in method.named_modules() if not each[0].startswith("backbone")]
                    named |= in_order(compared, outside)
                if classifier:
                    log.info("A test has no use for the base classes' classifier, %s.", first_few([*classifier], 3))
            else:
                names = {theirs: name for theirs in rest for name in method.state_dict() if _ends_in(theirs, name)}
                named = {name: rest.pop(theirs) for theirs, name in names.items()}
            if rest:
                raise UsageError(f"there is no place for {first_few([*rest], 3)}")
            fill(method, named)
            _require_all(named, own if method.traits.has_learned_head else [])
        return bool(named)

    @contextmanager
    def _fitting(self, part: str) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            origin = f" (in the layout of {self.layout.repository})" if self.layout else ""
            raise UsageError(f"{self}{origin} does not fit the {part}: {error}.") from error


def with_keys_of_its_checkpoint(job: Job) -> Job:
    """A known layout's preprocessing and options, in place of the recipe's. What the user typed stays."""
    settings = job.settings
    if job.run or not (checkpoint := ForeignCheckpoint.named_in(settings)) or not (layout := checkpoint.layout):
        return job
    if (network := _class_name(settings.backbone)) not in layout.networks:
        return job

    def untyped(group: str, options: Options) -> dict[str, Any]:
        return {key: value for key, value in options.items() if f"{group}.{key}" not in job.overridden}

    size, pixels = settings.dataset.get("image_size") or layout.size, dict(layout.preprocessing)
    pixels |= layout.on_cifar if size == _CIFAR_SIZE else {}
    channels = next((each.shape[1] for each in checkpoint.tensors.values() if each.ndim == 4), 3)
    pixels |= {name: pixels[name][:channels] for name in ("mean", "std")}
    resized = {"image_size": layout.size} if size > _CIFAR_SIZE else {}
    of_method = layout.methods.get(_class_name(settings.method), {}) if settings.weights else {}
    settings = replace(
        settings,
        method=settings.method | untyped("method", of_method),
        backbone=settings.backbone | untyped("backbone", layout.networks[network]),
        dataset=settings.dataset | untyped("dataset", resized),
        preprocessing=replace(settings.preprocessing, **untyped("preprocessing", pixels)),
    )
    return replace(job, settings=settings)


def _class_name(config: Options) -> str:
    return str(config.get("_target_")).rpartition(".")[2]


def _taken(tensors: Tensors, pattern: str) -> Tensors:
    return {name: tensors.pop(name) for name in list(tensors) if re.match(pattern, name)}


def _ends_in(theirs: str, name: str) -> bool:
    """Perhaps after the one key that the state dict lies under."""
    return name in (theirs, theirs.partition(".")[2])


def _require_all(named: Tensors, needed: Sequence[str]) -> None:
    if absent := [name for name in needed if name not in named]:
        raise UsageError(f"it has no weights for {first_few(absent, 3)}")
