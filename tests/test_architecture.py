"""Which part may import which, which may know what, and what is public."""

import ast
import re
from functools import cache
from types import SimpleNamespace

import pytest

import fewshot
from tests.support import ROOT, TINY

# A part imports only from those before it.
LAYERS = [
    *(
        "errors",
        "hashing",
        "importing",
        "notes",
        "metrics",
        "tasks",
        "placement",
        "logs",
        "ranks",
        "compat",
        "stats",
        "terminal",
        "pages",
        "config",
        "data",
    ),
    *(
        "weights",
        "backbones",
        "methods",
        "foreign",
        "runs",
        "report",
        "engine",
        "modalities",
        "model",
        "protocols",
        "own_code",
    ),
    *(
        "sizing",
        "experiment",
        "plan",
        "contract",
        "unused_keys",
        "library",
        "inference",
        "sound",
        "detection",
        "translation",
        "sweeps",
        "commands",
        "api",
        "cli",
        "__main__",
        "__init__",
    ),
]
FILES = sorted(path.relative_to(ROOT / "fewshot") for path in (ROOT / "fewshot").rglob("*.py"))


@cache
def nodes(file):
    return list(ast.walk(ast.parse((ROOT / "fewshot" / file).read_text(encoding="utf-8"))))


def places(is_wanted):
    """The files with such a node."""
    return {file.as_posix() for file in FILES if any(map(is_wanted, nodes(file)))}


def names_in(node):
    return {getattr(each, "id", None) or getattr(each, "attr", None) for each in ast.walk(node)}


def imports(file):
    for node in nodes(file):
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
    names = [name for file in FILES if file.name != "compat.py" for name in imports(file)]
    assert [name for name in names if any(part[0] == "_" != part[-1] for part in name)] == []


@pytest.mark.parametrize("part", ["methods", "backbones"])
def test_methods_and_backbones_import_no_hydra_or_file_code(part):
    used = {name[0] for file in FILES if file.parts[0] == part for name in imports(file)}
    assert "torch" in used
    assert not used & {"hydra", "omegaconf", "os", "pathlib", "io", "yaml"}


def test_nothing_outside_methods_names_a_method():
    names = [name for file in FILES if file.parts[0] != "methods" for name in imports(file)]
    assert {name[2] for name in names if name[:2] == ["fewshot", "methods"]} == {"base", "functional", "once", "traits"}


def test_only_protocols_and_methods_read_classes_from():
    readers = places(lambda node: "classes_from" in (getattr(node, "attr", None), getattr(node, "value", None)))
    assert {place.partition("/")[0] for place in readers} - {"methods"} == {"protocols", "detection"}


def tells_images_from_text(node):
    """By an example's class, its dtype, or the absence of what only one of the two has."""
    kinds = {"ImageDataset", "ImageData", "ImageLoader", "ImageReader", "Images", "Picture", "FixedShape"}
    kinds |= {"TextDataset", "TextData", "TokenLoader", "TextReader", "Text", "Sentence", "VariableLength"}
    if isinstance(node, ast.Call):
        called = {getattr(node.func, "id", None), getattr(node.func, "attr", None)}
        is_type_test = called & {"isinstance", "issubclass"} and names_in(node.args[1]) & {*kinds, "TextBackbone"}
        return bool(is_type_test) or ("is_floating_point" in called and "buffer" not in names_in(node.func))
    if isinstance(node, ast.Compare) and "modality" in names_in(node.left):
        return True
    asked = getattr(node, "test", None) or (node.operand if isinstance(node, ast.UnaryOp) else None)
    asked = asked.left if isinstance(asked, ast.Compare) and isinstance(asked.ops[0], ast.Is | ast.IsNot) else asked
    name = getattr(asked, "attr", None) or getattr(asked, "id", None)
    return name in ("preprocessing", "example_shape", "input_shape")


def test_only_the_modalities_tell_images_from_text():
    found = places(tells_images_from_text)
    assert {"modalities/images.py", "modalities/text.py"} <= found
    of_modalities = ("modalities/", "data/batching.py", "data/given.py", "data/text/", "translation/")
    # A backbone tells its stored features from inputs of either kind, and an autoencoder needs pixels to draw.
    others = {"backbones/base.py", "methods/transfer/self_taught.py"}
    assert {place for place in found if not place.startswith(of_modalities)} == others


def test_only_compat_patches_a_library_or_uses_a_private_name():
    def reaches_in(node):
        if isinstance(node, ast.ImportFrom):
            return node.module.startswith("unittest") or "experimental" in node.module
        if isinstance(node, ast.keyword):
            return (node.arg or " ")[0] == "_" != (node.arg or " ")[-1]
        is_private = isinstance(node, ast.Attribute) and node.attr[0] == "_" != node.attr[-1]
        return is_private and node.attr not in own_names

    own_names = {"_fields", "_asdict", "_replace"}  # a named tuple's, which are documented
    own_names |= {node.name for file in FILES for node in nodes(file) if isinstance(node, ast.FunctionDef)}
    own_names |= {
        getattr(node.target, "id", "") for file in FILES for node in nodes(file) if isinstance(node, ast.AnnAssign)
    }
    attributes = [node for file in FILES for node in nodes(file) if isinstance(node, ast.Attribute)]
    own_names |= {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    assert places(reaches_in) == {"compat.py"}


def test_no_forward_is_replaced():
    def replaces(node):
        if isinstance(node, ast.Call) and "setattr" in names_in(node.func):
            return getattr(node.args[1], "value", None) == "forward"
        return isinstance(node, ast.Attribute) and node.attr == "forward" and isinstance(node.ctx, ast.Store)

    assert places(replaces) == set()


def test_only_the_command_line_retunes_the_allocator(monkeypatch, cli):
    calls = []
    monkeypatch.setattr("fewshot.engine.allocator.platform", SimpleNamespace(libc_ver=lambda: calls.append(1) or "?"))
    fewshot.Predictor(f"run={fewshot.train(*TINY)['run_dir']}")
    assert calls == []
    cli("train", *TINY)
    assert calls == [1]


def test_every_public_name_exists():
    assert [getattr(fewshot, name).__name__ for name in fewshot.__all__] == fewshot.__all__


def test_traits_are_read_as_one_value():
    names = set(fewshot.Traits.model_fields)
    found = places(lambda node: getattr(node, "attr", None) in names and names_in(node.value) == {"method"})
    assert {place for place in found if not place.startswith("methods/")} == set()


def test_only_classification_names_accuracy():
    texts = {file.as_posix(): (ROOT / "fewshot" / file).read_text(encoding="utf-8").lower() for file in FILES}
    of_classes = ("inference/", "methods/", "data/text/leopard", "protocols/joint", "tasks.py", "metrics.py")
    of_classes += ("engine/class_scores", "engine/streams", "engine/whole_set", "sound/adaptation")
    of_classes += ("protocols/all_classes", "protocols/incremental")
    assert [name for name in texts if "accuracy" in texts[name] and not name.startswith(of_classes)] == [
        "runs/upgrades.py"
    ]


def test_a_kind_in_a_folder_of_its_own_is_named_only_where_it_is_looked_up():
    texts = {file.as_posix(): (ROOT / "fewshot" / file).read_text(encoding="utf-8") for file in FILES}
    naming = {name for name in texts if re.search(r"fewshot\.(sound|detection|translation)", texts[name])}
    outside = {name for name in naming if not name.startswith(("sound/", "detection/", "translation/"))}
    assert outside == {"__init__.py", "commands/other_answers.py", "modalities/__init__.py", "runs/code_identity.py"}
