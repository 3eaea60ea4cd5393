"""What holds for every method. A new YAML in configs/method/ is tested here by existing."""

import itertools
from pathlib import Path

import pytest
import torch

import fewshot
from fewshot import contract
from fewshot.engine.transduction import sees_other_queries
from fewshot.runs.run import Run
from tests.support import (
    BACKBONES,
    CASES,
    METHODS,
    SMALL_DATA,
    SMALL_EVAL,
    Crash,
    assert_same_run,
    before_step,
    crash,
    experiment_of,
    fitting,
    mostly_slow,
    needs_of,
    overrides_of,
    settings_of,
    tiny_command,
)

LEARNING = (
    *("dataset.image_size=16", "dataset.train_classes=60", "backbone.width=16", "device=cpu"),
    *("episode.query=5", "train.val_every=0", "eval.ways=[5]", "eval.shots=[1]", "eval.episodes=60"),
)


@pytest.fixture(scope="module", params=mostly_slow(CASES))
def case(request):
    return request.param


@pytest.fixture(scope="module")
def results(case, tiny_run):
    return tiny_run(case)


@pytest.fixture(scope="module")
def trial(results):
    return contract.Trial(Run(Path(results["run_dir"])))


def learning(case):
    needs = needs_of(case)
    return fitting(*overrides_of(case, needs.learns_when_brief), *LEARNING, f"train.steps={needs.steps_to_learn}")


@pytest.mark.slow
def test_it_learns(case):
    contract.it_learns(settings_of(*learning(case)), Path("outputs"))


@pytest.mark.parametrize("check", contract.CHECKS, ids=lambda check: check.__name__)
def test_that(trial, check):
    check(trial)


def test_the_evaluator_builds_no_graph(trial, monkeypatch):
    """Gradients are on here, as they are in a job: the evaluator must turn them off, and the method leave them so."""
    experiment = trial.trained()
    entry, outputs = "classify" if experiment.method.embeds_once else "forward", []
    solve = getattr(type(experiment.method), entry)
    monkeypatch.setattr(type(experiment.method), entry, lambda *given: outputs.append(solve(*given)) or outputs[-1])
    contract.first_score(experiment, 2)
    assert {logits.requires_grad for logits in outputs} == {False}


def test_the_probe_finds_what_the_flag_says(trial, results):
    experiment = trial.trained()
    found = sees_other_queries(experiment.method, experiment.protocol.probe_episode())
    assert results["transductive"] is experiment.method.transductive
    assert found is results["transductive"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["maml_pp", "reptile", "mann", "dann", "devise", "feat", "simpleshot", "leopard"])
def test_a_whole_run_resumes_exactly_across_a_change_of_rate(name, tiny_run):
    """These have a schedule, a state or random numbers of their own. The contract resumes every method for a step."""
    with before_step(4, crash), pytest.raises(Crash):
        fewshot.train(*tiny_command(name), "run_dir=broken")
    with before_step(0, crash):
        fewshot.train(*tiny_command(name), "run_dir=broken")
    assert_same_run(tiny_run(name)["run_dir"], "broken")


# They use a backbone in each of the ways that there are: for vectors, for maps, adapted, and block by block.
ON_EVERY_BACKBONE = ("protonet", "relation", "maml", "progressive")
NARROW = {"resnet12": "backbone.widths=[4,4,4,6]", "wrn28_10": "backbone.depth=10 backbone.widen=1"}
NARROW |= dict.fromkeys(("conv4_joined", "conv4_joined_wide"), "backbone.widths=[4,4,4,6]")
PAIRS = {(method, backbone) for method in ON_EVERY_BACKBONE for backbone in BACKBONES}
PAIRS |= set(zip(METHODS, itertools.cycle(name for name in BACKBONES if name != "conv4")))


@pytest.mark.slow
@pytest.mark.parametrize(("method", "backbone"), sorted(PAIRS))
def test_it_runs_on_other_backbones(method, backbone):
    narrow = NARROW.get(backbone, "backbone.width=6").split()
    size = f"dataset.image_size={needs_of(method).image_size or 16}"
    experiment = experiment_of(
        *overrides_of(method, True), f"backbone={backbone}", *narrow, *SMALL_DATA, *SMALL_EVAL, size
    )
    episode, labels, _ = next(experiment.training_batches().of_step(0))
    experiment.method.train().loss(episode, labels).backward()
    with torch.no_grad():
        assert experiment.method.eval()(contract.drawn(experiment, tasks=1)).shape == (
            1,
            15,
            contract.way_of(experiment),
        )


@pytest.mark.slow
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_a_gpu_it_learns_as_on_a_cpu(case):
    on_cpu = fewshot.train(*learning(case))["results"][0]
    for precision in ("fp32", "bf16"):
        on_gpu = fewshot.train(*learning(case), "device=cuda", f"precision={precision}")["results"][0]
        assert on_gpu["episodes_id"] == on_cpu["episodes_id"]
        assert on_gpu["accuracy"] == pytest.approx(on_cpu["accuracy"], abs=0.08)
