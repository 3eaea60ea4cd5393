import json
import shlex
import signal
from pathlib import Path

import optuna
import pytest

from tests.support import TINY, before_step, states_of, table_of

SEARCH = ("train", "-m", *TINY, "hydra/sweeper=optuna", "optimizer.lr=tag(log,interval(1e-5,1e-1))")


def study():
    [storage] = Path("outputs/sweeps").glob("*/optuna.db")
    return optuna.load_study(storage.parent.name, f"sqlite:///{storage}")


def all_results():
    return [json.loads(path.read_text()) for path in Path("outputs").glob("*/results.json")]


def test_a_search_maximises_validation_accuracy_and_scores_no_test_class(cli):
    outcome = cli(*SEARCH, "hydra.sweeper.n_trials=3", "method=maml", "method.inner_clip=null")
    rows = [row for results in all_results() for row in results["results"]]
    assert (outcome.status, [row["split"] for row in rows]) == (0, ["val"] * 3)
    assert sorted(trial.value for trial in study().trials) == sorted(row["accuracy"] for row in rows)
    assert study().best_value == max(row["accuracy"] for row in rows)

    assert f"at {study().best_value:.2%}" in outcome.out
    assert "test   5" in cli(*shlex.split(outcome.out.splitlines()[-1])[1:]).out


def test_a_stopped_search_takes_up_its_trials_and_runs_only_those_that_are_left(cli):
    starts = []

    def stop_the_second(_):
        starts.append(1)
        if len(starts) == 2:
            signal.raise_signal(signal.SIGTERM)

    with before_step(4, stop_the_second):
        assert cli(*SEARCH, "hydra.sweeper.n_trials=3").status == 143
    again = cli(*SEARCH, "hydra.sweeper.n_trials=3")
    assert (again.status, states_of(again.out)) == (0, ["finished"] * 3)
    assert "[job1] Resuming at step 5" in again.err

    assert cli(*SEARCH, "hydra.sweeper.n_trials=3").out == again.out
    assert table_of(cli(*SEARCH, "hydra.sweeper.n_trials=4").out)[:3] == table_of(again.out)
    assert len(all_results()) == 4


def test_a_trial_that_fails_ends_no_search(cli, mishaps):
    grid = ("hydra/sweeper=optuna", "hydra/sweeper/sampler=grid", "hydra.sweeper.n_jobs=1")
    outcome = cli(*mishaps, *grid, "method.mishap=diverge,bug,none")
    assert (outcome.status, sorted(states_of(outcome.out))) == (1, ["failed", "failed", "finished"])
    outcome = cli(*mishaps, *grid, "method.mishap=diverge,bug")
    assert (outcome.status, outcome.out.splitlines()[-1]) == (1, "No trial has finished.")


@pytest.mark.parametrize("word", ["eval.split=test", "eval.split=val,test", "hydra.sweeper.direction=minimize"])
def test_a_search_cannot_be_turned_to_anything_else(refused, word):
    assert ("validation" if "split" in word else "The metric says which way") in refused(*SEARCH, word)


def test_a_seeded_search_draws_new_trials_when_it_is_extended(cli):
    for trials in (2, 4):
        assert cli(*SEARCH, "hydra.sweeper.sampler.seed=0", f"hydra.sweeper.n_trials={trials}").status == 0
    assert len(all_results()) == 4


def test_a_search_that_was_refused_throughout_starts_anew(cli):
    Path("cache").write_text("a file in the way")
    command = (*SEARCH, "hydra.sweeper.n_trials=2", "cache_dir=cache")
    assert cli(*command).status == 2
    Path("cache").unlink()
    outcome = cli(*command)
    assert (outcome.status, states_of(outcome.out)) == (0, ["finished"] * 2)


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("seed=0,1", "noise"),
        ("eval.seed=range(0,9)", "noise"),
        ("optimizer.lr=interval(1e-1,1e-4)", "low"),
        ("hydra.sweeper.storage=my.db", "URL"),
        ("hydra/sweeper/sampler=grid", "discrete"),
        ("method=glob(*)", "range"),
    ],
)
def test_a_search_that_makes_no_sense_is_refused(refused, word, cause):
    assert cause in refused(*SEARCH, word)


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["train", "eval"])
def test_the_printed_command_tests_the_best_trial_of_a_users_method(cli, verb):
    Path("my configs/method").mkdir(parents=True)
    Path("my configs/method/mine.yaml").write_text("defaults: [matching, _self_]\n")
    words = ("method=mine", "method.scale=4,16", *(TINY if verb == "train" else TINY[:-3]))
    search = ("hydra/sweeper=optuna", "hydra.sweeper.n_trials=1", "--config-dir", "my configs")
    _, *command = shlex.split(cli(verb, "-m", *words, *search).out.splitlines()[-1])
    assert "--config-dir" in command
    assert cli(*command).out.splitlines()[2].startswith("test ")
