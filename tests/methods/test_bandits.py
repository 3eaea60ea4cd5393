import pytest
import torch

import fewshot
from fewshot.methods import ClassicBandit, Setup
from fewshot.methods.bandits.classic import arm_values
from fewshot.methods.bandits.rl2 import generalised_advantages
from tests.support import Crash, Unchanged, assert_close, assert_same_run, before_step, crash

BANDITS = ("dataset=bandits", "device=cpu", "eval.episodes=2000")


def reward(results):
    return 10 * results["results"][0]["accuracy"]


def test_the_optimum_by_hand():
    """Two pulls: 1/2, then 2/3 after a win, and the other arm's 1/2 after a loss."""
    assert arm_values(((0, 0), (0, 0)), 2) == pytest.approx([1 / 2 + (2 / 3 + 1 / 2) / 2] * 2)
    assert arm_values(((3, 1), (0, 0)), 1) == pytest.approx([2 / 3, 1 / 2])


def test_ucb1_tries_every_arm_and_then_weighs_the_bonus():
    policy = ClassicBandit(Unchanged(), Setup((9,), 2, 0), rule="ucb1")
    # After 5 wins in 5, the bounds are 1 + sqrt(2 ln 6 / 5) = 1.85, and sqrt(2 ln 6) = 1.89.
    arms, rewards, _ = policy.play(torch.tensor([[[0.0] * 9, [1.0] * 9]]))
    assert arms.tolist() == rewards.tolist() == [[0, 1, 1, 1, 1, 1, 0, 1, 1]]


def test_generalised_advantages_by_hand():
    rewards, values = torch.tensor([[1.0, 0, 1]]), torch.tensor([[2.0, 1, 0.5]])
    errors = 1 + 0.9 - 2, 0.45 - 1, 0.5
    expected = [errors[0] + 0.45 * errors[1] + 0.45**2 * errors[2], errors[1] + 0.45 * errors[2], errors[2]]
    assert_close(generalised_advantages(rewards, values, 0.9, 0.5), [expected])


def test_the_rules_rank_as_they_must_on_the_same_tasks_and_are_reported():
    runs = [
        fewshot.train("method=classic_bandit", f"method.rule={rule}", *BANDITS)
        for rule in ("random", "thompson", "optimal")
    ]
    assert list(map(reward, runs)) == pytest.approx([5.0, 5.8, 10 * max(arm_values(((0, 0),) * 5, 10)) / 10], abs=0.15)
    assert len({run["results"][0]["episodes_id"] for run in runs}) == 1
    assert "reward per pull" in fewshot.write_report(runs, "report")


@pytest.mark.slow
def test_rl2_learns_to_explore_and_resumes_exactly(cli):
    words = ("method=rl2", *BANDITS, "train.steps=150", "train.val_every=50", "train.val_episodes=200")
    assert reward(results := fewshot.train(*words, "run_dir=unbroken")) > 6.1
    with before_step(70, crash), pytest.raises(Crash):
        fewshot.train(*words, "run_dir=run")
    fewshot.train(*words, "run_dir=run")
    assert_same_run("unbroken", "run")
    assert f"{10 * reward(results):.2f} ± " in cli("eval", "run=run").out


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("method=rl2", "needs rewards to learn"),
        ("dataset=bandits", "needs classes to learn"),
        ("method=classic_bandit dataset=bandits method.rule=optimal dataset.pulls=100", "up to 16"),
        ("method=rl2 dataset=bandits eval.shots=[1]", "no effect"),
    ],
)
def test_a_mistake(refused, words, told):
    assert told in refused("train", *words.split())
