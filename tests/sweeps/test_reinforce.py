import itertools
import signal
from pathlib import Path

import optuna
import pytest
import torch

from fewshot.backbones.conv4 import Conv4
from fewshot.backbones.searchable import Searchable, Stage
from fewshot.sweeps.reinforce import Controller, ReinforceSampler
from tests.support import TINY, before_step, states_of
from tests.sweeps.test_search import all_results

NETWORKS = ("train", "-m", *(word for word in TINY if "width" not in word), "backbone=searchable")
NETWORKS += ("backbone.width1=4,8", "backbone.skip2=false,true", "backbone.depth3=range(1,3)", "hydra.sweeper.n_jobs=1")


def ones(trial):
    return sum(trial.suggest_categorical(f"key{place}", [0, 1, 2]) == 1 for place in range(8))


def searched(*counts, objective=ones):
    """Each count of trials is made by a new sampler, as after a restart."""
    study = optuna.create_study(direction="maximize")
    for count in counts:
        study.sampler = ReinforceSampler(seed=0)
        study.optimize(objective, count, catch=(RuntimeError,))
    return study


def test_the_controller_samples_by_the_probabilities_that_it_is_trained_by():
    controller, generator = Controller([2, 3]), torch.Generator().manual_seed(0)
    for weights in controller.parameters():
        weights.data *= 10
    chances = {picks: controller.log_probability(picks).exp().item() for picks in itertools.product(range(2), range(3))}
    drawn = [tuple(controller.sample(generator)) for _ in range(600)]
    assert sum(chances.values()) == pytest.approx(1) and max(chances.values()) > 0.25
    assert {picks: drawn.count(picks) / 600 for picks in chances} == pytest.approx(chances, abs=0.06)


@pytest.mark.parametrize("second", [0.0, 2.0])
def test_a_trial_above_the_average_becomes_likelier_and_one_below_less_so(second):
    rewards = iter([1.0, second, 0.0])
    two = searched(2, objective=lambda trial: 0 * ones(trial) + next(rewards))
    picks = [two.trials[1].params[f"key{place}"] for place in range(8)]
    before = two.sampler.controller.log_probability(picks)
    two.optimize(ones, 1)
    assert (two.sampler.controller.log_probability(picks) > before) == (second > 1)


def test_it_learns_without_repeating_itself_despite_failures():
    def failing_now_and_then(trial):
        if (value := ones(trial)) is not None and trial.number % 7 == 0:
            raise RuntimeError
        return value

    trials = searched(60, objective=failing_now_and_then).trials
    assert sum(trial.value for trial in trials[50:56]) / 6 > 4.5  # chance is 2.7
    assert len({tuple(trial.params.values()) for trial in trials[:40]}) == 40


def test_a_small_space_is_gone_through_before_any_repeat():
    def few(trial):
        return sum(trial.suggest_int(f"key{place}", 0, 2) for place in range(3))

    assert len({tuple(trial.params.values()) for trial in searched(25, objective=few).trials}) == 25


def test_a_new_sampler_relearns_the_controller_from_the_study():
    assert [trial.params for trial in searched(12).trials] == [trial.params for trial in searched(5, 7).trials]


def test_the_searchable_network_is_conv4_at_its_defaults_and_a_skip_adds_the_input():
    networks, images = [], torch.randn(2, 1, 28, 28)
    for kind in (Conv4, Searchable):
        torch.manual_seed(0)
        networks.append(kind((1, 28, 28)))
    assert networks[0](images).equal(networks[1](images))
    stage = Stage(1, 1, 5, 2, skip=True)
    assert stage(images).equal(torch.max_pool2d(stage.layers(images) + images, 2))


@pytest.mark.slow
def test_a_search_of_networks_resumes_tests_none_and_is_plotted_beside_a_random_one(cli):
    search = (*NETWORKS, "hydra/sweeper=reinforce", "hydra.sweeper.n_trials=3")
    with before_step(4, lambda _: signal.raise_signal(signal.SIGTERM)):
        assert cli(*search).status == 143
    outcome = cli(*search)
    assert states_of(outcome.out) == ["finished"] * 3 and "eval.split=test" in outcome.out
    assert {row["split"] for results in all_results() for row in results["results"]} == {"val"}
    cli(*NETWORKS, "hydra/sweeper=optuna", "hydra/sweeper/sampler=random", "hydra.sweeper.n_trials=1")
    assert sorted(path.name.split("-")[1] for path in Path("outputs/sweeps").iterdir()) == ["random", "reinforce"]
    assert cli("report").status == 0 and Path("report/plots/search-1.png").exists()


def test_a_range_without_steps_is_refused(refused):
    assert "List those of optimizer.lr" in refused(
        "train", "-m", *TINY, "hydra/sweeper=reinforce", "optimizer.lr=interval(0.1,1)"
    )
