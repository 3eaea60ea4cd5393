import gc

import pytest
import torch

from fewshot.data.sampling import EpisodeSpec
from fewshot.engine.evaluator import evaluate
from fewshot.errors import RunError
from tests.support import TINY, experiment_of

SHAPE = EpisodeSpec(5, 1, 3)


def scores(experiment, episodes, shapes=(SHAPE,), chunk=None):
    return evaluate(experiment.method, experiment.loader, experiment.data.splits["test"], shapes, episodes, 0, chunk)


def test_an_episode_scores_the_same_whatever_the_chunk_the_count_and_the_grid():
    experiment = experiment_of(*TINY)
    [usual], [single] = scores(experiment, 20), scores(experiment, 20, chunk=1)
    _, fewer = scores(experiment, 7, [EpisodeSpec(3, 2, 1), SHAPE], chunk=3)
    assert usual.values.tolist() == single.values.tolist()
    assert usual.values[:7].tolist() == fewer.values.tolist()
    assert usual.episodes_id == single.episodes_id != fewer.episodes_id


def test_other_images_give_another_episodes_id():
    assert len({scores(experiment_of(*TINY, f"dataset.seed={seed}"), 3)[0].episodes_id for seed in (0, 1)}) == 2


def test_more_episodes_embed_no_more_images():
    experiment, passes = experiment_of(*TINY), []
    experiment.method.backbone.register_forward_hook(lambda *_: passes.append(1))
    scores(experiment, 200)
    first = len(passes)
    scores(experiment, 2000, [SHAPE, EpisodeSpec(5, 5, 3)])
    assert len(passes) == 2 * first


@pytest.mark.parametrize("method", ["maml", "finetune method.tune_backbone=true method.inner_epochs=2"])
def test_adaptation_at_test_keeps_no_graph_and_no_tensor(method):
    experiment, alive = experiment_of(*TINY, *f"method={method}".split()), []

    def watch(_method, _inputs, logits):
        assert logits.grad_fn is None
        gc.collect()
        alive.append(sum(issubclass(type(thing), torch.Tensor) for thing in gc.get_objects()))

    experiment.method.register_forward_hook(watch)
    scores(experiment, 5, chunk=1)
    assert alive[2] == alive[3] == alive[4]


def test_undefined_logits_give_no_accuracy():
    experiment = experiment_of(*TINY, "method=maml")
    experiment.method.head.bias.data[0] = torch.nan
    with pytest.raises(RunError, match="not finite"):
        scores(experiment, 2)
