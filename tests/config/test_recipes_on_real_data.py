"""Every default recipe of a benchmark takes a step on that benchmark."""

from functools import cache
from unittest.mock import patch

import pytest

from fewshot.config.catalog import Catalog
from fewshot.data.dataset import load
from fewshot.engine.step import Step
from tests.support import DESCRIBED, METHODS, experiment_of

PAIRS = [
    (dataset, method)
    for dataset in ("omniglot", "cifar_fs", "mini_imagenet")
    for method in METHODS
    if Catalog().recipe(dataset, method) != "general" and method not in DESCRIBED
]
# On the small benchmarks, which CI has, a recipe that several methods share is tried with the one that it is named for.
RECIPES = [
    (data, name) for data, name in PAIRS if data == "mini_imagenet" or Catalog().recipe(data, name).endswith(f"/{name}")
]


@pytest.fixture(scope="module")
def loaded_once():
    """Listing 60,000 files takes longer than a step."""
    return cache(lambda dataset, *arguments: load(dataset(), *arguments))


@pytest.mark.slow
@pytest.mark.parametrize(("dataset", "method"), RECIPES)
def test_it_takes_a_step(dataset, method, real_data, loaded_once):
    words = [f"dataset={dataset}", f"method={method}", f"data_dir={real_data(dataset).parent}"]
    if method == "learned_optimizer":  # or the data would be decoded again, at its recipe's size
        words += ["dataset.image_size=32", "method.hidden=1", "method.inner_steps=2"]
    with patch("fewshot.modalities.images.load", lambda one, *arguments: loaded_once(type(one), *arguments)):
        experiment = experiment_of(*words)
    experiment.check()
    if experiment.settings.train.steps:
        assert Step(experiment.method, experiment.protocol.training_batches(), experiment.settings)(0).isfinite()
    else:
        assert experiment.settings.pretrain in Catalog().files("experiment")
