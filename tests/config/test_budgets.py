"""The papers' recipes as the default, and what a job records of its own."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fewshot
from fewshot.backbones.base import Backbone
from fewshot.config.catalog import Catalog
from fewshot.config.component import component
from fewshot.config.compose import compose_job
from fewshot.config.first_stage import first_stage_of
from fewshot.config.papers import paper_names, recipes_of
from fewshot.data.base import Dataset
from fewshot.engine.optimization import rate_factor
from fewshot.methods.base import Method
from tests.support import TINY, coloured_classes, experiment_of, settings_of

OF_METHODS = [each for name in paper_names() for each in recipes_of(name) if each.method == name]


def stages_of(*words):
    job = compose_job(words, Catalog())
    return [each.settings for each in (first_stage_of(job), job) if each]


@pytest.mark.slow
@pytest.mark.parametrize("paper", sorted({recipe.paper for recipe in OF_METHODS}))
def test_each_published_recipe_is_selected_by_its_names_and_is_valid_in_every_stage(paper):
    for recipe in recipes_of(paper):
        way, shot = recipe.episodes[-1].removesuffix("s").split("w")
        names = (f"method={paper}", f"dataset={recipe.dataset}", f"backbone={recipe.backbone}")
        stages = stages_of(*names, f"episode.way={way}", f"episode.shot={shot}")
        assert (stages[-1].recipe.kind, stages[-1].recipe.changed) == ("adapted" if recipe.adapted else "paper", ())
        assert set(recipe.published) <= set(recipe.episodes) and not (recipe.adapted and recipe.published)
        for settings in stages:
            assert settings.recipe.kind in ("paper", "adapted")
            for group, base in (("method", Method), ("dataset", Dataset), ("backbone", Backbone)):
                component(group, getattr(settings, group), base)


def test_the_shot_and_the_backbone_select_the_settings():
    def chosen(*words):
        settings = settings_of("method=protonet", "dataset=mini_imagenet", *words)
        return settings.recipe.kind, settings.episode.train_way, settings.optimizer.name

    assert chosen() == ("paper", 30, "adam")
    assert chosen("episode=5w5s") == chosen("episode.shot=5") == ("paper", 20, "adam")
    assert chosen("episode.shot=10") == ("adapted", 20, "adam")
    assert chosen("backbone=resnet12") == ("paper", None, "sgd")
    assert chosen("backbone=wrn28_10") == ("adapted", None, "sgd")
    assert chosen("backbone=conv4_32") == ("adapted", 30, "adam")
    assert chosen("budget=short") == ("short", 16, "muon")


@pytest.mark.parametrize("dataset", ["cifar_fs", "aircraft", "folder", "omniglot"])
def test_without_a_published_recipe_the_nearest_is_adapted_with_its_pretraining(dataset):
    first, second = stages_of("method=feat", f"dataset={dataset}")
    assert (first.recipe.kind, second.recipe.kind) == ("adapted", "adapted")
    assert first.train.epochs > 100 and second.train.steps == 20_000
    assert "feat on " in second.recipe.source and first.choices.dataset == dataset
    assert first.augment.flip == (dataset != "omniglot")


def test_the_keys_that_differ_from_the_recipe_are_recorded_whoever_sets_them():
    Path("own/experiment").mkdir(parents=True)
    Path("own/experiment/mine.yaml").write_text("# @package _global_\noptimizer: {weight_decay: 0.1}\n")
    words = (
        "dataset=mini_imagenet",
        "train.steps=20000",
        "optimizer.lr=0.5",
        "seed=3",
        "eval.episodes=9",
        "device=cpu",
    )
    assert settings_of(*words).recipe.changed == ("optimizer.lr",)
    with_experiment = compose_job([*words, "experiment=mine"], Catalog([Path("own")]))
    assert with_experiment.settings.recipe.changed == ("optimizer.lr", "optimizer.weight_decay")


@pytest.mark.parametrize("word", ["recipe.kind=paper", "+recipe.changed=[]", "+method.recipes=maml"])
def test_a_recipes_record_cannot_be_typed(refused, word):
    assert "cannot be typed" in refused("train", *TINY, word)


def rates(settings, steps):
    return [rate_factor(settings.schedule, step, steps, settings.train.epochs) for step in range(steps)]


@given(st.integers(1, 40))
def test_fewer_steps_pass_through_the_whole_schedule(tenth):
    settings = settings_of("dataset=mini_imagenet", "train.steps=100")
    assert rates(settings, 10 * tenth) == [0.5**halvings for halvings in range(10) for _ in range(tenth)]


def test_milestones_that_are_typed_are_meant_as_they_are():
    settings = settings_of("dataset=mini_imagenet", "train.steps=6", "schedule.every=4")
    assert rates(settings, 6) == [1, 1, 1, 1, 0.5, 0.5]


@pytest.mark.parametrize("length", ["train.epochs=100", "train.epochs=5", "train.steps=10"])
def test_milestones_in_epochs_keep_their_place_at_any_length(length):
    settings = settings_of("method=rfs", "dataset=mini_imagenet", length)
    assert rates(settings, 10) == pytest.approx([1] * 6 + [0.1] * 2 + [0.01] * 2)
    assert (settings.train.epochs is None) == ("steps" in length)


def test_each_milestone_may_have_a_factor_and_the_rate_a_floor(refused):
    words = ("schedule.name=milestones", "schedule.milestones=[1,2,3]", "train.steps=4")
    assert rates(settings_of(*words, "schedule.factor=[0.5,0.2,0.1]", "schedule.floor=0.05"), 4) == [1, 0.5, 0.1, 0.05]
    assert "one for each" in refused("train", *words, "schedule.factor=[0.5,0.2]")


def test_epochs_become_steps_of_the_training_split(refused):
    words = [word for word in TINY if word != "train.steps=6"]
    results = fewshot.train(
        *words, "method=prototypes", "train.epochs=2", "train.batch_size=200", "eval.checkpoint=last"
    )
    assert results["step"] == 5  # twice 24 classes of 20
    assert "Leave one out" in refused("train", *TINY, "method=prototypes", "train.epochs=2")
    assert "trains on episodes" in refused("train", *words, "train.epochs=2")


def test_a_borrowed_episode_shrinks_to_the_data_and_a_typed_one_does_not(refused):
    coloured_classes("photos", [f"class{n}" for n in range(17)], images=8)
    words = ("dataset=folder", "dataset.root=photos", "dataset.image_size=16", "episode.query=3")
    assert settings_of(*words).episode.train_way == 30
    assert experiment_of(*words).settings.episode.train_way == 7
    deep = experiment_of(*words, "method=metaoptnet", "backbone.widths=[2,2,2,2]").settings.episode
    assert (deep.train_shot, deep.train_query) == (4, 4)
    assert "too few for 8 ways" in refused("train", *words, "episode.train_way=8")


def test_a_smoke_run_is_the_papers_recipe_cut_short_in_every_stage():
    words = ("method=feat", "dataset=mini_imagenet")
    for smoke, whole in zip(stages_of(*words, "budget=smoke"), stages_of(*words), strict=True):
        assert (smoke.recipe.kind, smoke.train.steps, smoke.train.epochs, smoke.eval.episodes) == ("smoke", 2, None, 2)
        assert (smoke.optimizer, smoke.augment, smoke.backbone) == (whole.optimizer, whole.augment, whole.backbone)
    assert settings_of(*words, "budget=smoke", "train.steps=50").train.steps == 50
    assert settings_of("method=tim", "dataset=mini_imagenet", "budget=smoke").train.steps == 0


def test_a_job_prints_its_plan_and_its_results_record_the_recipe(cli):
    outcome = cli("train", *TINY, "budget=short", "run_dir=run")
    assert "1. protonet: 6 steps\n" in outcome.err and "(recipe/glyphs/protonet), with other " in outcome.err
    assert "\nRecipe: short, changed\n" in outcome.out
    recipe = fewshot.evaluate("run=run", "eval.query=2", "eval.episodes=3")["recipe"]
    assert (recipe["kind"], recipe["source"]) == ("short", "recipe/glyphs/protonet")
    assert {"train.steps", "eval.query"} <= set(recipe["changed"]) and "eval.episodes" not in recipe["changed"]


@pytest.mark.parametrize(
    ("kind", "hours", "is_advised"), [("paper", 5, True), ("paper", 1, False), ("short", 5, False)]
)
def test_hours_on_a_cpu_name_the_short_budget(monkeypatch, kind, hours, is_advised):
    monkeypatch.setattr("fewshot.engine.progress.Progress.seconds_left", lambda *_: 3600 * hours)
    experiment = experiment_of(*TINY)
    settings = replace(experiment.settings, recipe=replace(experiment.settings.recipe, kind=kind))
    type(experiment).from_settings(settings).train(Path("outputs"))
    [log] = Path("outputs").glob("*/log.txt")
    assert log.read_text().count("At this pace") == 1
    assert ("budget=short" in log.read_text()) == is_advised


def test_protonet_on_omniglot_keeps_validation_classes_where_they_are_asked_for():
    splits = [
        settings_of("dataset=omniglot", *words).dataset["split"]
        for words in ([], ["eval.split=val"], ["train.val_every=9"])
    ]
    assert splits == ["trainval", "vinyals", "vinyals"]
