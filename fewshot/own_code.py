"""The parts of a job that come from outside the package, and which version of each it runs."""

import hashlib
import inspect
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hydra.utils import get_method

from fewshot.config.component import component, object_name, own_class
from fewshot.config.job import Job
from fewshot.config.schema import Settings
from fewshot.errors import UsageError
from fewshot.hashing import DIGITS
from fewshot.runs.board import Track
from fewshot.runs.code_identity import is_from_outside, source_fingerprint

Tracker = Callable[[Path, dict[str, Any]], Track]


def code_fingerprints(settings: Settings, is_training: bool) -> dict[str, str] | None:
    """By key. An object that a Python caller gave has its fingerprint in its `_target_`."""
    found = {key: source_fingerprint(cls) for key, cls in _own_classes(settings, is_training).items()}
    if (path := settings.eval.episodes_from) and path.is_file():
        found["eval.episodes_from"] = hashlib.sha256(path.read_bytes()).hexdigest()[:DIGITS]
    return found or None


def code_records(settings: Settings, is_training: bool) -> dict[str, dict[str, str | None]]:
    """For the results."""
    return {
        key: {
            "class": f"{cls.__module__}.{cls.__qualname__}",
            "source": source_fingerprint(cls),
            "commit": _commit(cls),
        }
        for key, cls in _own_classes(settings, is_training).items()
    }


def tracker_of(settings: Settings) -> Tracker | None:
    try:
        return get_method(settings.tracker) if settings.tracker else None
    except (ImportError, ValueError) as error:
        raise UsageError(f"Cannot load tracker={settings.tracker}: {error.__cause__ or error}") from error


def require_trusted_classes(job: Job, is_training: bool = False) -> None:
    """Importing runs code, and a run folder may come from anyone."""
    for key, name in _named_classes(job.settings, is_training).items():
        if job.run and key not in job.overridden:
            raise UsageError(f"The run names the {key.partition('.')[2]} {name}. If you trust it, add {key}={name}.")


def _named_classes(settings: Settings, is_training: bool) -> dict[str, str]:
    """The samplers and the protocol that go by module.Class."""
    named = {"eval.protocol": settings.eval.protocol or ""}
    named |= {} if settings.eval.episodes_from else {"eval.sampler": settings.test_sampler}
    named |= {"episode.sampler": settings.episode.sampler} if is_training else {}
    return {key: name for key, name in named.items() if "." in name}


def _own_classes(settings: Settings, is_training: bool) -> dict[str, type]:
    groups = {
        group: config for group in ("method", "backbone", "dataset", "source") if (config := getattr(settings, group))
    }
    classes = {
        group: component(group, config, object).cls for group, config in groups.items() if not object_name(config)
    }
    for key, name in _named_classes(settings, is_training).items():
        classes[key] = own_class(key, name, object)
    return {key: cls for key, cls in classes.items() if is_from_outside(cls)}


def _commit(cls: type) -> str | None:
    """Of the repository that tracks the class's file, with -dirty after it where files were changed since."""
    try:
        file = Path(inspect.getfile(cls))
        for words in (
            ["ls-files", "--error-unmatch", "--", file.name],
            ["describe", "--always", "--dirty", "--exclude=*", "--abbrev=40"],
        ):
            answer = subprocess.run(
                ["git", *words], cwd=file.parent, capture_output=True, text=True, check=True, timeout=30
            )
    except (OSError, TypeError, subprocess.SubprocessError):
        return None
    return answer.stdout.strip()
