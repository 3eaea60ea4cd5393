"""Finding pretrained weights, on the Hugging Face hub or in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from fewshot.errors import UsageError


def require_extra(library: str = "timm") -> None:
    if not find_spec(library):
        raise UsageError("Pretrained backbones need the extra 'pretrained': pip install '.[pretrained]'")


def is_folder(name: str) -> bool:
    """A job's settings hold a folder as an absolute path."""
    if name.startswith(("/", ".", "~")) and not Path(name).is_dir():
        raise UsageError(f"backbone.name={name} looks like a folder, and there is none.")
    return Path(name).is_absolute()


def weights_file(name: str, filename: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(name, filename) if is_folder(name) else Path(hf_hub_download(name, filename))


def optional_file(name: str, filename: str) -> Path | None:
    """None only where the model is known to lack it. A hub that cannot be reached is still an error."""
    from huggingface_hub import errors, try_to_load_from_cache

    try:
        path = weights_file(name, filename)
    except errors.LocalEntryNotFoundError as error:
        # A mirror answers with a bare 404. The cache remembers what the hub itself did not have.
        is_404 = isinstance(error.__cause__, errors.HfHubHTTPError) and error.__cause__.response.status_code == 404
        if not is_404 and try_to_load_from_cache(name, filename) is None:
            raise
        return None
    except errors.EntryNotFoundError:
        return None
    return path if path.exists() else None


@contextmanager
def loading(name: str, is_stored: bool = False) -> Iterator[None]:
    """The libraries raise many types, and blame the connection for a name that the hub does not serve."""
    cure = "Check the name, and that the hub can be reached. Without a network, name a folder that holds its files."
    if is_stored:
        cure = "It is built from the run's data.json, which may be damaged."
    elif is_folder(name):
        cure = "The folder must hold the model's files as they are on the hub."
    try:
        yield
    except (UsageError, MemoryError):
        raise
    except Exception as error:
        cause = f"it has no entry {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:300]
        raise UsageError(f"Cannot load backbone.name={name}: {cause}\n{cure}") from error
