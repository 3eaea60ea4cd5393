from pathlib import Path

import pytest

from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.errors import UsageError
from tests.support import settings_of

PROTONET = "_target_: fewshot.methods.metric.protonet.ProtoNet\n"
GLYPHS = "defaults: [glyphs, _self_]\n"
RECIPE = "# @package _global_\ndefaults: [/recipe/general, _self_]\n"


def catalog_with(files):
    for name, text in files.items():
        Path("own", name).parent.mkdir(parents=True, exist_ok=True)
        Path("own", f"{name}.yaml").write_text(text)
    return Catalog([Path("own")])


def test_a_methods_fallbacks_are_tried_in_turn_before_the_data_sets():
    catalog = catalog_with(
        {
            **{f"method/{name}": f"# recipes: {to}\n{PROTONET}" for name, to in ("ab", "bc", "ca")},
            "method/d": f"# recipes: a, except near\n{PROTONET}",
            "dataset/near": f"# recipes: far\n{GLYPHS}",
            "dataset/far": GLYPHS,
            "dataset/apart": f"# recipes: far, except b, c\n{GLYPHS}",
            **dict.fromkeys(["recipe/near/c", "recipe/far/a"], RECIPE),
        }
    )
    found = {dataset: [catalog.recipe(dataset, method) for method in "abd"] for dataset in ("near", "apart", "glyphs")}
    assert found == {
        "near": ["near/c", "near/c", "far/a"],
        "apart": ["far/a", "general", "far/a"],
        "glyphs": ["general"] * 3,
    }


@pytest.mark.parametrize("dataset", ["glyphs", "omniglot", "cifar_fs", "mini_imagenet", "banking77"])
def test_one_line_gives_a_new_method_the_settings_of_another_and_stays_out_of_its_summary(dataset):
    catalog = catalog_with({"method/mine": f"# recipes: protonet\n# My own\n{PROTONET}"})
    mine = compose_job(["method=mine", f"dataset={dataset}"], catalog).settings
    theirs = settings_of("method=protonet", f"dataset={dataset}")
    assert vars(mine) | {"choices": None, "method": None} == vars(theirs) | {"choices": None, "method": None}
    assert list(mine.method) == ["_target_"]  # an option of ProtoNet's would stop a class that lacks it
    assert catalog.summaries("method")["mine"] == "My own"


def test_protonet_alone_gets_the_temperature_of_its_recipe():
    catalog = catalog_with({"method/mine": f"# recipes: protonet\n{PROTONET}temperature: 3\n"})
    methods = [compose_job([f"method={name}", "dataset=mini_imagenet"], catalog) for name in ("protonet", "mine")]
    assert [job.settings.method["temperature"] for job in methods] == [64, 3]


def test_a_users_recipe_changes_only_the_built_in_method_of_its_name():
    catalog = catalog_with({"dataset/mine": GLYPHS, "recipe/mine/protonet": RECIPE, "recipe/mine/general": RECIPE})
    assert [catalog.recipe("mine", method) for method in ("protonet", "matching")] == ["mine/protonet", "general"]


def test_a_users_config_of_a_text_class_gets_the_text_recipes_unasked():
    catalog = catalog_with({"dataset/tickets": "_target_: fewshot.data.text.table.TextTable\n"})
    assert [catalog.recipe("tickets", method) for method in ("maml", "protonet")] == ["text/maml", "text/general"]


def test_a_recipe_without_a_file_can_be_typed_and_built_on():
    assert Catalog().recipe("cifar_fs", "triplet") == "cifar_fs/protonet"
    expected = settings_of("dataset=cifar_fs")
    assert settings_of("dataset=cifar_fs", "recipe=cifar_fs/triplet") == expected
    catalog = catalog_with({"recipe/cifar_fs/mine": "# @package _global_\ndefaults: [/recipe/cifar_fs/triplet]\n"})
    assert compose_job(["dataset=cifar_fs", "recipe=cifar_fs/mine"], catalog).settings == expected


def test_a_misspelt_fallback_is_named():
    with pytest.raises(UsageError, match=r"mine\.yaml falls back .* Did you mean 'protonet'"):
        catalog_with({"method/mine": f"# recipes: protonnet\n{PROTONET}"})
