"""Finding pretrained weights, on the Hugging Face hub or in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from fewshot.errors import UsageError


def require_extra() -> None:
    if not find_spec("timm"):
        raise UsageError("Pretrained backbones need the extra 'pretrained': pip install '.[pretrained]'")


def is_folder(name: str) -> bool:
    """A job's settings hold a folder as an absolute path."""
    if name.startswith(("/", ".", "~")) and not Path(name).is_dir():
        raise UsageError(f"backbone.name={name} looks like a folder, and there is none.")
    return Path(name).is_absolute()


def weights_file(name: str, filename: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(name, filename) if is_folder(name) else Path(hf_hub_download(name, filename))


@contextmanager
def loading(name: str) -> Iterator[None]:
    """The libraries raise many types, and blame the connection for a name that the hub does not serve."""
    cure = (
        "The folder must hold the model's files as they are on the hub."
        if is_folder(name)
        else "Check the name, and that the hub can be reached. Without a network, name a folder that holds its files."
    )
    try:
        yield
    except (UsageError, MemoryError):
        raise
    except Exception as error:
        cause = f"it has no entry {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:300]
        raise UsageError(f"Cannot load backbone.name={name}: {cause}\n{cure}") from error
