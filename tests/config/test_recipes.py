from dataclasses import replace
from pathlib import Path

import pytest

from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.config.recipes import Recipes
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
            **{f"method/{name}": f"recipes: {to}\n{PROTONET}" for name, to in ("ab", "bc", "ca")},
            "method/d": f"recipes: {{of: a, except: [near]}}\n{PROTONET}",
            "dataset/near": f"recipes: far\n{GLYPHS}",
            "dataset/far": GLYPHS,
            "dataset/apart": f"recipes: {{of: far, except: [b, c]}}\n{GLYPHS}",
            **dict.fromkeys(["recipe/near/c", "recipe/far/a"], RECIPE),
        }
    )
    found = {
        dataset: [Recipes(catalog).file(dataset, method) for method in "abd"] for dataset in ("near", "apart", "glyphs")
    }
    assert found == {
        "near": ["near/c", "near/c", "far/a"],
        "apart": ["far/a", "general", "far/a"],
        "glyphs": ["general"] * 3,
    }


@pytest.mark.parametrize("budget", ["paper", "short"])
@pytest.mark.parametrize("dataset", ["glyphs", "omniglot", "mini_imagenet", "banking77"])
def test_one_key_gives_a_new_method_the_settings_of_another(dataset, budget):
    catalog = catalog_with({"method/mine": f"recipes: protonet\n{PROTONET}"})
    mine = compose_job(["method=mine", f"dataset={dataset}", f"budget={budget}"], catalog).settings
    theirs = settings_of("method=protonet", f"dataset={dataset}", f"budget={budget}")
    own = dict.fromkeys(["choices", "method", "recipe"])
    assert vars(mine) | own == vars(theirs) | own
    assert mine.method == settings_of("method=protonet").method  # the class's own defaults, and none of the recipe's
    assert mine.recipe.kind == theirs.recipe.kind.replace("paper", "adapted")


@pytest.mark.parametrize(("budget", "lender"), [("short", "meta_baseline"), ("short", "r2d2"), ("paper", "r2d2")])
def test_a_borrowed_recipe_leaves_the_options_of_a_users_method_alone(budget, lender):
    mine = f"recipes: {lender}\n_target_: fewshot.methods.metric.meta_baseline.MetaBaseline\nscale: 10\n"
    words = ["dataset=mini_imagenet", f"budget={budget}"]
    settings = compose_job(["method=mine", *words], catalog_with({"method/mine": mine})).settings
    theirs = settings_of(f"method={lender}", *words)
    assert theirs.method["scale"] != 10
    assert (settings.method["scale"], len(settings.method)) == (10, 2)
    assert (settings.train, settings.pretrain) == (theirs.train, theirs.pretrain)


@pytest.mark.parametrize("budget", ["paper", "short"])
def test_a_method_that_builds_on_another_trains_as_that_does_but_for_its_own_options(budget):
    catalog = catalog_with({"method/mine": "defaults: [maml, _self_]\ninner_steps: 2\n"})
    words = ["dataset=omniglot", f"budget={budget}"]
    mine, theirs = compose_job(["method=mine", *words], catalog).settings, settings_of("method=maml", *words)
    assert (mine.train, mine.backbone) == (theirs.train, theirs.backbone)
    assert mine.method == theirs.method | {"inner_steps": 2} != theirs.method


@pytest.mark.parametrize("comment", ["# recipes: maml", "#recipes:maml, except text"])
def test_the_comment_of_earlier_releases_gets_an_error_that_names_the_key(comment):
    with pytest.raises(UsageError, match=r"mine\.yaml .* Write the key 'recipes: maml'"):
        catalog_with({"method/mine": f"# My own\n{comment}\n{PROTONET}"})


@pytest.mark.parametrize("value", ["[maml]", "{off: maml}", "{of: maml, except: text}", "3"])
def test_a_malformed_key_is_refused(value):
    with pytest.raises(UsageError, match="'recipes' must be a name"):
        catalog_with({"method/mine": f"recipes: {value}\n{PROTONET}"})


def test_a_users_own_recipe_comes_before_any_papers():
    catalog = catalog_with({"dataset/mine": "defaults: [omniglot, _self_]\n", "recipe/mine/maml": RECIPE})
    kinds = [
        compose_job(["dataset=mine", f"method={name}"], catalog).settings.recipe.kind for name in ("maml", "protonet")
    ]
    assert kinds == ["own", "adapted"]


def test_a_users_recipe_changes_only_the_built_in_method_of_its_name():
    catalog = catalog_with({"dataset/mine": GLYPHS, "recipe/mine/protonet": RECIPE, "recipe/mine/general": RECIPE})
    assert [Recipes(catalog).file("mine", method) for method in ("protonet", "matching")] == [
        "mine/protonet",
        "glyphs/protonet",
    ]


def test_a_users_config_of_a_text_class_gets_the_text_recipes_unasked():
    catalog = catalog_with({"dataset/tickets": "_target_: fewshot.data.text.table.TextTable\n"})
    assert [Recipes(catalog).file("tickets", method) for method in ("maml", "protonet")] == [
        "text/maml",
        "text/general",
    ]


def test_a_recipe_without_a_file_can_be_typed_and_built_on():
    assert Recipes(Catalog()).file("cifar_fs", "triplet") == "cifar_fs/protonet"
    expected = settings_of("dataset=cifar_fs", "budget=short")
    assert replace(settings_of("dataset=cifar_fs", "recipe=cifar_fs/triplet"), recipe=expected.recipe) == expected
    catalog = catalog_with({"recipe/cifar_fs/mine": "# @package _global_\ndefaults: [/recipe/cifar_fs/triplet]\n"})
    mine = compose_job(["dataset=cifar_fs", "recipe=cifar_fs/mine"], catalog).settings
    assert (replace(mine, recipe=expected.recipe), mine.recipe.kind) == (expected, "own")


def test_a_misspelt_fallback_is_named():
    with pytest.raises(UsageError, match=r"mine\.yaml takes the recipes .* Did you mean 'protonet'"):
        catalog_with({"method/mine": f"recipes: protonnet\n{PROTONET}"})
