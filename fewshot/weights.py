"""Finding pretrained weights, on the Hugging Face hub or in a folder."""

import base64
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fewshot.config.options import user_path
from fewshot.errors import UsageError, first_few
from fewshot.logs import log


def require_extra(library: str = "timm", extra: str = "pretrained", what: str = "Pretrained backbones") -> None:
    if not find_spec(library):
        raise UsageError(f"{what} need the extra '{extra}': pip install '.[{extra}]'")


def is_folder(name: str) -> bool:
    """A job's settings hold a folder as an absolute path."""
    if name.startswith(("/", ".", "~")) and not Path(name).is_dir():
        raise UsageError(f"backbone.name={name} looks like a folder, and there is none.")
    return Path(name).is_absolute()


def without_prefix(name: str) -> str:
    """timm's own ways of saying where a model is."""
    if name.startswith("local-dir:"):
        return str(user_path(name.removeprefix("local-dir:")).absolute())
    return re.sub(r"^hf[-_]hub:", "", name)


def weights_file(name: str, filename: str) -> Path:
    from huggingface_hub import hf_hub_download

    repository, revision = _parts(name)
    return Path(name, filename) if is_folder(name) else Path(hf_hub_download(repository, filename, revision=revision))


def address(name: str) -> dict[str, Any]:
    """For `from_pretrained`."""
    repository, revision = _parts(name)
    return {"pretrained_model_name_or_path": repository} | ({"revision": revision} if revision else {})


def commit_of(name: str) -> str | None:
    """The revision that the hub's cache holds under this name. None for a folder."""
    if not find_spec("huggingface_hub") or not re.fullmatch(r"[\w.-]+(/[\w.-]+)?(@\S+)?", name):
        return None
    paths = (_cached(name, filename) for filename in ("model.safetensors", "config.json"))
    return next((Path(path).parent.name for path in paths if isinstance(path, str)), None)


def _parts(name: str) -> tuple[str, str | None]:
    """A name of the hub may end in @REVISION, as in timm."""
    repository, _, revision = (name, "", "") if Path(name).is_absolute() else name.partition("@")
    return repository, revision or None


def _cached(name: str, filename: str) -> object:
    from huggingface_hub import try_to_load_from_cache

    repository, revision = _parts(name)
    return try_to_load_from_cache(repository, filename, revision=revision)


def optional_file(name: str, filename: str) -> Path | None:
    """None only where the model is known to lack it. A hub that cannot be reached is still an error."""
    from huggingface_hub import errors

    try:
        path = weights_file(name, filename)
    except errors.LocalEntryNotFoundError as error:
        # A mirror answers with a bare 404. The cache remembers what the hub itself did not have.
        is_404 = isinstance(error.__cause__, errors.HfHubHTTPError) and error.__cause__.response.status_code == 404
        if not is_404 and _cached(name, filename) is None:
            raise
        if is_404:
            _remember_as_absent(name, filename)
        return None
    except errors.EntryNotFoundError:
        return None
    return path if path.exists() else None


def _remember_as_absent(name: str, filename: str) -> None:
    """As the hub's client does after the hub's own 404, in its documented layout. An offline job then knows it."""
    if isinstance(config := _cached(name, "config.json"), str):
        snapshot = Path(config).parent
        marker = snapshot.parents[1] / ".no_exist" / snapshot.name / filename
        with suppress(OSError):
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()


def require_all_loaded(name: str, missing: Collection[str], unused: Collection[str]) -> None:
    """`missing` are the network's weights that the files lack, and `unused` the files' that the network lacks."""
    if missing:
        raise UsageError(f"backbone.name={name} has no weights for {first_few(sorted(missing), 3)}.")
    if unused:
        log.warning("The backbone has no place for these weights of %s: %s.", name, first_few(sorted(unused), 3))


def packed(save: Callable[[str], object]) -> dict[str, str]:
    """The files that `save` writes into a folder, each in base64."""
    with TemporaryDirectory() as folder:
        save(folder)
        return {path.name: base64.b64encode(path.read_bytes()).decode() for path in sorted(Path(folder).iterdir())}


def packed_files(name: str, *filenames: str) -> dict[str, str]:
    return {each: base64.b64encode(weights_file(name, each).read_bytes()).decode() for each in filenames}


@contextmanager
def unpacked(files: Mapping[str, str]) -> Iterator[str]:
    with TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, Path(name).name).write_bytes(base64.b64decode(content))
        yield folder


@contextmanager
def loading(name: str, is_stored: bool = False) -> Iterator[None]:
    """The libraries raise many types, and blame the connection for a name that the hub does not serve."""
    hint = "Check the name, and that the hub can be reached. Without a network, name a folder that holds its files."
    if is_stored:
        hint = "It is built from the run's data.json, which may be damaged."
    elif is_folder(name):
        hint = "The folder must hold the model's files as they are on the hub."
    try:
        yield
    except (UsageError, MemoryError):
        raise
    except Exception as error:
        cause = f"it has no entry {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:300]
        raise UsageError(f"Cannot load backbone.name={name}: {cause}\n{hint}") from error
