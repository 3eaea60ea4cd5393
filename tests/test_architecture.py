"""Which part may import which, and what is public."""

import ast

import pytest

import fewshot
from tests.support import ROOT

# A part imports only from those before it.
LAYERS = ["errors", "hashing", "placement", "logs", "ranks", "config", "data", "weights", "backbones", "methods"]
LAYERS += ["reporting", "runs", "report", "engine", "sweeps", "commands", "api", "cli", "__main__", "__init__"]
FILES = sorted(path.relative_to(ROOT / "fewshot") for path in (ROOT / "fewshot").rglob("*.py"))


def imports(file):
    for node in ast.walk(ast.parse((ROOT / "fewshot" / file).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way():
    backwards = [
        (file, name)
        for file in FILES
        for name in imports(file)
        if name[0] == "fewshot" and name[1] != "__version__"
        if LAYERS.index(name[1]) > LAYERS.index(file.parts[0].removesuffix(".py"))
    ]
    assert backwards == []


def test_no_private_name_is_imported():
    names = [name for file in FILES for name in imports(file)]
    assert [name for name in names if any(part[0] == "_" != part[-1] for part in name)] == []


@pytest.mark.parametrize("part", ["methods", "backbones"])
def test_methods_and_backbones_import_no_hydra_or_file_code(part):
    used = {name[0] for file in FILES if file.parts[0] == part for name in imports(file)}
    assert "torch" in used
    assert not used & {"hydra", "omegaconf", "os", "pathlib", "io", "yaml"}


def test_nothing_outside_methods_names_a_method():
    names = [name for file in FILES if file.parts[0] != "methods" for name in imports(file)]
    assert {name[2] for name in names if name[:2] == ["fewshot", "methods"]} == {"base", "functional"}


def test_every_public_name_exists():
    assert [getattr(fewshot, name).__name__ for name in fewshot.__all__] == fewshot.__all__
