"""The names in a run folder, and the format version that every stored file carries."""

import json
from pathlib import Path
from typing import Any

from fewshot.data.lines import without_waiting
from fewshot.errors import UsageError

FORMAT = 2

CONFIG = "config.yaml"
DATA = "data.json"
RESULTS = "results.json"
EPISODES = "episodes.csv"
QUERIES = "queries.csv"
CLASSES = "classes.csv"
FEATURES = "features.csv"
FIT = "fit.csv"
MISTAKES = "mistakes.png"
CHECKPOINTS = "checkpoints"
EVENTS = "tensorboard"
LOG = "log.txt"
# What a test writes, and a user may open in an editor or a spreadsheet.
OF_A_TEST = (RESULTS, EPISODES, QUERIES, CLASSES, FEATURES, FIT, MISTAKES)
# In the order of setting aside: at any point, what remains is a valid unfinished run.
CONTENTS = (*OF_A_TEST, CHECKPOINTS, EVENTS, LOG, DATA, CONFIG)


def read_json(path: Path, hint: str = "") -> dict[str, Any]:
    """The content of a stored file, with its format version checked."""
    try:
        content = json.loads(read_stored(path))
    except (OSError, ValueError, RecursionError) as error:
        state = "missing or unreadable" if isinstance(error, OSError) else "damaged"
        raise UsageError(f"{path} is {state} ({error}). {hint}".strip()) from error
    require_known_format(content, path)
    return content


def read_stored(path: Path) -> bytes:
    with open(path, "rb", opener=without_waiting) as file:
        return file.read()


def require_known_format(content: Any, path: Path) -> None:
    version = content.get("format") if isinstance(content, dict) else None
    if type(version) is not int:
        raise UsageError(f"{path} is not a file of a fewshot run: it has no format version.")
    if not 1 <= version <= FORMAT:
        raise UsageError(
            f"{path} has format {version}, and this release reads formats up to {FORMAT}. Upgrade fewshot."
        )
