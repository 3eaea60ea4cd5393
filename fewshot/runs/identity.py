"""Which settings make two jobs the same run."""

import re
from dataclasses import asdict, fields, is_dataclass
from typing import Any

from fewshot.config.component import backbone_use, component_identity
from fewshot.config.flat import WHERE_AND_HOW, flattened
from fewshot.config.options import without_defaults
from fewshot.config.schema import BackboneUse, Settings
from fewshot.hashing import fingerprint
from fewshot.runs.stored_config import StoredConfig

_COMPONENTS = ("method", "dataset", "backbone", "source")
_OF_THE_SEED = ("seed", "train.compile", "backbone.init_from", "checkpoint")
_IS_OF_THE_TEST = re.compile(r"(the code of )?eval\.").match


def identity(config: StoredConfig) -> dict[str, Any]:
    values: dict[str, Any] = {"verb": config.verb, "data": config.data_fingerprint}
    values["checkpoint"] = config.checkpoint_fingerprint
    values |= {f"the code of {key}": digest for key, digest in (config.code or {}).items()}
    sections = {field.name: getattr(config.settings, field.name) for field in fields(Settings)}
    for name, value in without_defaults(Settings, sections).items():
        if name in _COMPONENTS:
            value = component_identity(name, value)
        elif is_dataclass(value) and not isinstance(value, type):
            value = without_defaults(type(value), asdict(value))
        values[name] = value
    values["backbone"] |= without_defaults(BackboneUse, vars(backbone_use(config.settings.backbone)))
    return {key: value for key, value in flattened(values).items() if key not in WHERE_AND_HOW}


def run_name(config: StoredConfig) -> str:
    choices, episode = config.settings.choices, config.settings.episode
    setting = f"{episode.way}w{episode.shot}s-seed{config.settings.seed}"
    source = f"from_{choices.source}-" if choices.source else ""
    name = f"{choices.method}-{choices.dataset}-{source}{choices.backbone}-{setting}"
    prefix = "" if config.verb == "train" else f"{config.verb}-"
    return f"{prefix}{name.replace('/', '_')}-{fingerprint(identity(config))[:8]}"


def differences(stored: StoredConfig, asked: StoredConfig) -> list[str]:
    if stored.verb != asked.verb:
        return [f"it was made by `fewshot {stored.verb}`"]
    # Compared first, since working out the identity imports the classes that the stored config names.
    there, here = (
        {f"{g}._target_": (getattr(c.settings, g) or {}).get("_target_") for g in _COMPONENTS} for c in (stored, asked)
    )
    if there == here:
        there, here = identity(stored), identity(asked)
    shown_there, shown_here = (flattened(asdict(c.settings)) | own for c, own in ((stored, there), (asked, here)))
    changed = [
        f"{key}: {shown_there.get(key)} there, {shown_here.get(key)} here"
        for key in sorted(there | here)
        if there.get(key, ...) != here.get(key, ...)
    ]
    return changed or _differences_in_behaviour(stored, asked)


def _differences_in_behaviour(stored: StoredConfig, asked: StoredConfig) -> list[str]:
    if not asked.behaviour:
        return []
    if not stored.behaviour:
        return [
            "an earlier release made it, and left nothing to check the code by. `fewshot train run=RUN` goes on with it"
        ]
    return [
        f"the code gave other {name} there for the same inputs"
        for name in stored.behaviour.differences(asked.behaviour)
    ]


def family_name(config: StoredConfig) -> str:
    """The same for training runs that differ only in their seeds, and in how they were tested."""
    lineage, own = config.lineage, identity(config)
    trained = {key: value for key, value in own.items() if key not in _OF_THE_SEED and not _IS_OF_THE_TEST(key)}
    origins = [lineage.parent, lineage.outside_weights or "", config.settings.eval.seed]
    return f"{config.settings.choices.method}-{fingerprint([trained, origins])[:8]}"
