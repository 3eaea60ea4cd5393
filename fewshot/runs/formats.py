"""The version that every stored file carries."""

from pathlib import Path
from typing import Any

from fewshot.errors import UsageError

FORMAT = 1


def require_known_format(content: Any, path: Path) -> None:
    version = content.get("format") if isinstance(content, dict) else None
    if type(version) is not int:
        raise UsageError(f"{path} is not a file of a fewshot run: it has no format version.")
    if version != FORMAT:
        raise UsageError(f"{path} has format {version}, and this release reads format {FORMAT}. Upgrade fewshot.")
