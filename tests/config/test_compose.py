import pytest
import yaml

from fewshot.backbones.base import Backbone
from fewshot.config.catalog import CONFIG_DIR, Catalog
from fewshot.config.component import component
from fewshot.config.job import plain_values, settings_from
from fewshot.config.recipes import Recipes
from fewshot.data.base import Dataset
from fewshot.data.dataset import ImageDataset
from fewshot.methods.base import Method, Setup
from results_table import table_experiments
from tests.support import DESCRIBED, METHODS, ROOT, SAME_CLASS_METHODS, Unchanged, settings_of


@pytest.mark.slow
@pytest.mark.parametrize("dataset", ["omniglot", "cifar_fs", "mini_imagenet"])
@pytest.mark.parametrize(
    "method", sorted({*METHODS} - {"leopard", "learned_optimizer", *DESCRIBED, *SAME_CLASS_METHODS})
)
def test_every_few_shot_method_for_images_has_a_valid_short_recipe_for_each_benchmark(method, dataset):
    assert Recipes(Catalog()).file(dataset, method) != "general"
    settings = settings_of(f"method={method}", f"dataset={dataset}", "budget=short")
    for group, base in (("method", Method), ("dataset", ImageDataset), ("backbone", Backbone)):
        assert issubclass(component(group, getattr(settings, group), base).cls, base)
    assert (settings.choices.method, settings.choices.dataset) == (method, dataset)
    assert settings_from(plain_values(settings)) == settings


def test_a_method_and_a_data_set_together_pick_the_recipe():
    pairs = [("maml", "omniglot"), ("maml", "mini_imagenet"), ("protonet", "omniglot")]
    backbones = [settings_of(f"method={m}", f"dataset={d}").choices.backbone for m, d in pairs]
    assert backbones == ["conv4_strided", "conv4_32", "conv4"]


def test_what_the_user_types_wins_over_the_recipe_in_any_order():
    typed = ["backbone=resnet12", "method.inner_lr=0.125", "train.steps=7", "episode=20w5s", "episode.train_query=null"]
    for overrides in (["method=maml", "dataset=omniglot", *typed], [*typed, "dataset=omniglot", "method=maml"]):
        settings = settings_of(*overrides)
        assert settings.backbone["_target_"].endswith("ResNet12")
        assert (settings.method["inner_lr"], settings.train.steps) == (0.125, 7)
        assert (settings.episode.way, settings.episode.shot, settings.episode.train_query) == (20, 5, None)


def test_no_recipe_sets_an_option_that_another_backbone_may_lack():
    recipes = {path: yaml.safe_load(path.read_bytes()) for path in (CONFIG_DIR / "recipe").rglob("*.yaml")}
    assert len(recipes) > len(METHODS)
    of_any = {"frozen", "trained_blocks"}
    assert [path for path, recipe in recipes.items() if set(recipe.get("backbone", ())) - of_any] == [
        CONFIG_DIR / "recipe/multi30k/translation.yaml"  # only one backbone translates
    ]


def test_the_folders_come_from_the_environment_unless_typed(monkeypatch, tmp_path):
    monkeypatch.setenv("FEWSHOT_DATA", "from environment")
    assert settings_of().data_dir == tmp_path / "from environment"
    assert settings_of("data_dir=typed").data_dir == tmp_path / "typed"


@pytest.mark.parametrize("name", ["007", "1e3", "true", "a b, (c) [d]", "狐", "it's", "a=b", "back\\slash"])
def test_a_path_stays_the_text_that_was_typed(name, tmp_path):
    assert settings_of(f"run_dir={name}").run_dir == tmp_path / name


@pytest.mark.parametrize("name", sorted({*Catalog().files("experiment")} - {*table_experiments()}))
def test_an_experiment_outside_the_table_has_valid_options_and_is_in_the_docs(name):
    settings = settings_of(f"experiment={name}")
    for group, base in (("method", Method), ("dataset", Dataset), ("backbone", Backbone)):
        component(group, getattr(settings, group), base)
    assert any(name in page.read_text(encoding="utf-8") for page in (ROOT / "docs").rglob("*.md"))


@pytest.mark.slow
@pytest.mark.parametrize("name", table_experiments())
def test_an_experiment_is_the_recipe_that_its_name_says(name):
    settings = settings_of(f"experiment={name}")
    names, kind = settings.choices, name.rpartition("_")[2]
    episode, deep = f"{settings.episode.way}w{settings.episode.shot}s", [names.backbone] * (names.backbone in name)
    assert name == "_".join([names.dataset, names.method, *deep, episode, kind]).replace("_5w1s", "")
    component("method", settings.method, Method)
    words = [
        f"method={names.method}",
        f"dataset={names.dataset}",
        f"episode={episode}",
        *(f"backbone={each}" for each in deep),
    ]
    budget = "short" if kind == "fast" else "paper"
    assert settings == settings_of(*words, f"budget={budget}", f"train.compile={settings.train.compile}")
    assert settings.recipe.kind == budget


def test_a_paper_experiment_owes_nothing_to_the_fast_recipe_and_yields_to_what_is_typed():
    settings = settings_of("experiment=omniglot_maml_paper", "train.steps=3")
    assert (settings.schedule.name, settings.method["zero_head"], settings.optimizer.lr) == ("constant", False, 1e-3)
    assert (settings.choices.backbone, settings.train.tasks_per_step, settings.train.steps) == ("conv4_strided", 32, 3)
    assert settings_of("experiment=omniglot_maml_paper", "backbone=conv4").choices.backbone == "conv4"


@pytest.mark.parametrize("dataset", ["glyphs", "omniglot", "cifar_fs", "mini_imagenet"])
def test_no_recipe_tests_maml_with_fewer_steps_than_the_user_trains_it_with(dataset):
    settings = settings_of("method=maml", f"dataset={dataset}", "method.inner_steps=12")
    method = component("method", settings.method, Method).build(Unchanged(), Setup((3,), way=5, train_classes=5))
    assert method.test_steps == 12
