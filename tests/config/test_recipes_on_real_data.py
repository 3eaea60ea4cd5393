"""Every short recipe of a benchmark takes a step on that benchmark. scripts/check-recipes runs the papers'."""

from functools import cache
from unittest.mock import patch

import pytest

from fewshot.config.catalog import Catalog
from fewshot.config.recipes import Recipes
from fewshot.data.dataset import load
from fewshot.engine.step import Step
from tests.support import DESCRIBED, METHODS, SAME_CLASS_METHODS, experiment_of

BENCHMARKS = ("omniglot", "cifar_fs", "mini_imagenet")
FEW_SHOT = [name for name in METHODS if name not in (*DESCRIBED, *SAME_CLASS_METHODS, "pmf")]  # which needs the hub
_file = Recipes(Catalog()).file
# On the small benchmarks, which CI has, a recipe that several methods share is tried with the one that it is named for.
SHORT = [
    (data, name)
    for data in BENCHMARKS
    for name in FEW_SHOT
    if _file(data, name).endswith(f"/{name}") or (data == "mini_imagenet" and _file(data, name) != "general")
]


@pytest.fixture(scope="module", autouse=True)
def loaded_once():
    """Listing 60,000 files takes longer than a step."""
    once = cache(lambda cls, options, *arguments: load(cls(**dict(options)), *arguments))
    with patch("fewshot.modalities.images.load", lambda one, *rest: once(type(one), tuple(vars(one).items()), *rest)):
        yield


@pytest.mark.slow
@pytest.mark.parametrize(("dataset", "method"), SHORT)
def test_a_short_recipe_takes_a_step(dataset, method, real_data, decoded_once):
    words = [f"dataset={dataset}", f"method={method}", f"data_dir={real_data(dataset).parent}", "budget=short"]
    words += ["train.tasks_per_step=1", "train.batch_size=8"]
    if method == "learned_optimizer":  # or the data would be decoded again, at its recipe's size
        words += ["dataset.image_size=32", "method.hidden=1", "method.inner_steps=2"]
    experiment = experiment_of(*words)
    experiment.check()
    if experiment.settings.train.steps:
        assert Step(experiment.method, experiment.training_batches(), experiment.settings)(0).isfinite()
    else:
        assert experiment.settings.pretrain in Catalog().files("experiment")
