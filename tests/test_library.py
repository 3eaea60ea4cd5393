"""The Python interface, as a researcher uses it from a notebook."""

import copy
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn

import fewshot
from fewshot import EmbeddingMethod, UsageError
from fewshot.backbones import Conv4
from fewshot.config.catalog import Catalog
from fewshot.inference.fitting import Fitting
from fewshot.library.objects import Objects
from fewshot.methods import MAML, ProtoNet, class_means, squared_distances
from fewshot.modalities.reader import ColumnNames
from fewshot.runs.code_identity import code_fingerprint
from tests.support import (
    ROOT,
    SMALL_DATA,
    SMALL_EVAL,
    SMALL_TRAINING,
    TINY,
    assert_identical,
    before_step,
    checkpoint_of,
    coloured_classes,
    crash,
    csv_rows,
)

TESTED = (*SMALL_DATA, *SMALL_EVAL)
TRAINED = (*TESTED, *SMALL_TRAINING)


class Scaled(EmbeddingMethod):
    test_options = ("scale",)

    def __init__(self, backbone, setup, *, scale: float = 1.0):
        super().__init__(backbone, setup)
        self.scale = scale

    def classify(self, episode):
        return -self.scale * squared_distances(episode.query, class_means(episode))


class Viewing(nn.Module):
    """As many are written. `view` fails on maps that lie channels-last."""

    def __init__(self):
        super().__init__()
        self.convolution, self.norm, self.last = nn.Conv2d(1, 4, 3, 2), nn.BatchNorm2d(4), nn.LazyLinear(8)

    def forward(self, images):
        return self.last(self.norm(self.convolution(images)).relu().view(len(images), -1))


def network():
    return nn.Sequential(nn.Conv2d(1, 4, 3, 2), nn.BatchNorm2d(4), nn.ReLU())


def accuracies_of(results):
    return [float(row["accuracy"]) for row in csv_rows(Path(results["run_dir"], "episodes.csv"))]


@torch.no_grad()
def accuracies_by_hand(model, episodes):
    return [(model(episode).argmax(-1) == labels).double().mean().item() for episode, labels in episodes]


@pytest.mark.parametrize("method", ["protonet", "maml"])
def test_a_loaded_run_scores_on_the_yielded_episodes_what_eval_does(method):
    run = fewshot.train(*TINY, f"method={method}")["run_dir"]
    scored = fewshot.evaluate(f"run={run}", "eval.split=val", "eval.shots=[2]", "eval.query=4", "eval.episodes=9")
    state = torch.get_rng_state()
    episodes = list(fewshot.episodes(*SMALL_DATA, split="val", way=5, shot=2, query=4, count=9))
    model = fewshot.load(run)
    assert torch.equal(torch.get_rng_state(), state)
    assert (episodes[0][0].support.shape, episodes[0][1].shape) == ((1, 10, 1, 16, 16), (1, 20))
    for each in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert accuracies_by_hand(each, episodes) == pytest.approx(accuracies_of(scored))


def test_episodes_default_to_the_episode_setting_and_come_in_any_number():
    [(episode, _)] = fewshot.episodes(*SMALL_DATA, "episode.way=3", "episode.shot=4", count=1)
    assert (episode.way, episode.support.shape[1], episode.query.shape[1]) == (3, 12, 45)
    first, *_ = fewshot.episodes(*SMALL_DATA, way=3, shot=4, count=3)
    assert_identical(first[0].query, episode.query)


@pytest.mark.parametrize(
    ("words", "arguments", "told"),
    [
        ((), {"way": 9}, "too few for 9 ways"),
        ((), {"shot": 19}, "too small"),
        ((), {"split": "novel"}, "must be one of"),
        ((), {"count": -1}, "eval.episodes"),
        (("seed=1",), {}, "eval.seed"),
        (("method=dann",), {}, "not tested on episodes"),
    ],
)
def test_episodes_refuse_at_the_call_what_cannot_be_drawn(words, arguments, told):
    with pytest.raises(UsageError, match=told):
        fewshot.episodes(*SMALL_DATA, *words, **arguments)


@torch.no_grad()
def test_a_module_is_scored_as_it_is_and_left_alone():
    module = network()
    module(torch.randn(9, 1, 16, 16))
    before = copy.deepcopy(module.state_dict())
    results = fewshot.evaluate(*TESTED, "method=protonet", backbone=module)
    assert module.training
    assert_identical(module.state_dict(), before)

    def by_hand(episode):
        features = episode.embedded(lambda images: module.eval()(images).flatten(1))
        return -torch.cdist(features.query, class_means(features))

    episodes = fewshot.episodes(*SMALL_DATA, query=3, count=6)
    assert accuracies_of(results) == pytest.approx(accuracies_by_hand(by_hand, episodes))
    assert "the given Sequential" in results["pretrained"]
    assert not any("Untrained" in note for note in results["notes"])


@pytest.mark.parametrize("words", ["method=protonet", "method=maml", "method=r2d2 backbone.frozen=true"])
def test_any_module_trains_and_opens_again_with_a_fresh_one(words):
    trained = fewshot.train(*TRAINED, *words.split(), backbone=Viewing())
    run = trained["run_dir"]
    assert trained["needs_objects"] == ["backbone"]
    again = fewshot.evaluate(f"run={run}", backbone=Viewing())
    assert (again["results"], again["notes"]) == (trained["results"], trained["notes"])
    assert_identical(fewshot.load(run, backbone=Viewing()).state_dict(), checkpoint_of(run, "best")["weights"])
    with pytest.raises(UsageError, match="give the backbone again"):
        fewshot.load(run)
    with pytest.raises(UsageError, match="does not fit"):
        fewshot.load(run, backbone=network())


def test_other_weights_or_another_architecture_are_another_run_with_features_of_its_own():
    module = network()
    modules = module, copy.deepcopy(module), nn.Sequential(*module[:2], nn.Softplus(0.1)), network()
    runs = [fewshot.evaluate(*TESTED, "backbone.frozen=true", "eval.per_query=true", backbone=each) for each in modules]
    assert [run["run_dir"] == runs[0]["run_dir"] for run in runs] == [True, True, False, False]
    assert len({Path(run["run_dir"], "queries.csv").read_bytes() for run in runs}) == 3


def test_a_runs_backbone_serves_another_method_and_a_predictor():
    trained = fewshot.train(*TINY)
    backbone = fewshot.load(trained["run_dir"]).backbone
    assert fewshot.evaluate(*TESTED, backbone=backbone)["results"] == trained["results"]
    predictor = fewshot.Predictor("dataset.image_size=16", method=Scaled, backbone=nn.AdaptiveAvgPool2d(1))
    answers = predictor.fit(coloured_classes("support", ["a", "b"])).predict(coloured_classes("new", ["a", "b"], 1))
    assert [answer.label for answer in answers] == ["a", "b"]


class Tempered(ProtoNet):
    def __init__(self, backbone, setup, *, temperature: float = 7.0):
        super().__init__(backbone, setup, temperature=temperature)


@pytest.mark.parametrize(
    ("words", "method", "expected"),
    [
        ([], Tempered, {}),
        (["method.temperature=2"], Tempered, {"temperature": 2}),
        (["method=protonet", "dataset=mini_imagenet", "budget=short"], Tempered, {"temperature": 64}),
        (["method=protonet", "dataset=mini_imagenet", "budget=short"], Scaled, {}),
    ],
)
def test_a_method_class_gets_only_the_options_that_are_meant_for_it(words, method, expected):
    options = Objects(method=method).job(words, Catalog()).settings.method
    assert {key: value for key, value in options.items() if key != "_target_"} == expected


def test_a_method_class_trains_as_its_config_would_and_says_how_it_opens(refused):
    trained = fewshot.train(*TINY, "method.scale=1", "run_dir=run", method=Scaled)
    assert trained["results"] == fewshot.train(*TINY, "recipe=general")["results"]
    assert (trained["method"], trained["needs_objects"]) == ("Scaled", ["method"])
    assert "fewshot.load(RUN, method=...)" in trained["notes"][-1]
    assert "give the method again" in refused("eval", "run=run")
    assert fewshot.evaluate("run=run", method=Scaled)["results"] == trained["results"]
    assert fewshot.load("run", "method.scale=3").scale == 3
    assert "Scaled" in fewshot.write_report(trained, "report")


def test_beside_a_methods_name_a_class_takes_its_options_and_recipe():
    class Mine(MAML): ...

    mine, theirs = (fewshot.train(*TINY, "method=maml", "method.inner_steps=2", method=cls) for cls in (Mine, None))
    assert (mine["method"], mine["results"]) == ("Mine", theirs["results"])
    with pytest.raises(UsageError, match="give the method again"):
        fewshot.load(mine["run_dir"])
    assert isinstance(fewshot.load(mine["run_dir"], method=Mine), Mine)


def test_built_in_classes_are_their_configs(cli):
    results = fewshot.train(*TINY, method=ProtoNet, backbone=Conv4)
    assert (results["run_dir"], results["needs_objects"]) == (fewshot.train(*TINY)["run_dir"], [])
    assert cli("eval", f"run={results['run_dir']}").status == 0


CELL = """
import fewshot
from fewshot.methods import class_means, squared_distances
POWER = 1
def sharpened(distances):
    return distances ** POWER
class Cell(fewshot.EmbeddingMethod):
    def classify(self, episode):
        return -sharpened(squared_distances(episode.query, class_means(episode)))
"""


def defined_by(text):
    exec(text, names := {"__name__": "__main__"})
    return names["Cell"]


@pytest.mark.parametrize("edit", [("POWER = 1", "POWER = 2"), ("** POWER", "* POWER"), ("return -", "return +")])
def test_an_edit_to_the_class_or_to_what_it_calls_makes_another_run(edit):
    first = fewshot.train(*TINY, method=defined_by(CELL))
    with before_step(0, crash):
        assert fewshot.train(*TINY, method=defined_by(f"\n# run again\n{CELL}")) == first
    assert fewshot.train(*TINY, method=defined_by(CELL.replace(*edit)))["run_dir"] != first["run_dir"]


@pytest.mark.slow
def test_another_process_finds_the_same_fingerprint_and_imports_nothing_that_a_run_names():
    fewshot.train(*TINY, "run_dir=run", method=Scaled)
    program = f"""{CELL}
import sys
from fewshot.runs.code_identity import code_fingerprint
try:
    fewshot.load("run")
except fewshot.UsageError:
    print(code_fingerprint(Cell), {__name__!r} in sys.modules)
"""
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
    assert ran.stdout.split() == [code_fingerprint(defined_by(CELL)), "False"], ran.stderr


@pytest.mark.parametrize(
    ("words", "objects", "told"),
    [
        ((), {"method": "protonet"}, "subclass of fewshot.Method"),
        ((), {"method": EmbeddingMethod}, "complete subclass"),
        ((), {"backbone": nn.Linear}, "an nn.Module or"),
        ((), {"backbone": nn.Linear(3, 3)}, "cannot take inputs of shape"),
        ((), {"backbone": nn.Sequential(nn.Flatten(), nn.GRU(256, 2))}, "returns a tuple"),
        (("method=dn4",), {"backbone": nn.Flatten()}, "needs feature maps"),
        (("backbone=conv4",), {"backbone": nn.Flatten()}, "given twice"),
        (("backbone.width=3",), {"backbone": nn.Flatten()}, "no key 'backbone.width'"),
        (("method.scal=3",), {"method": Scaled}, "Did you mean 'method.scale'"),
        (("method.scale=big",), {"method": Scaled}, "finite number"),
        ((Scaled,), {}, "written as text"),
    ],
)
def test_a_mistake_with_objects(words, objects, told):
    with pytest.raises(UsageError, match=told):
        fewshot.train(*TRAINED, *words, **objects)


def test_a_run_of_configs_takes_no_objects_and_its_task_norms_serve_no_other_method():
    run = fewshot.train(*TINY, "method=maml")["run_dir"]
    with pytest.raises(UsageError, match="names its own method"):
        fewshot.load(run, method=Scaled)
    with pytest.raises(UsageError, match="normalises within each task"):
        fewshot.evaluate(*TESTED, backbone=fewshot.load(run).backbone)


@pytest.mark.parametrize(("package", "group"), [(fewshot.methods, "method"), (fewshot.backbones, "backbone")])
def test_every_class_that_a_config_names_is_public(package, group):
    public = [getattr(package, name) for name in package.__all__]
    assert {f"{each.__module__}.{each.__name__}" for each in public} > Catalog().targets(group)


def test_a_classifier_is_a_module_of_inputs_that_can_be_copied_and_pickled(tiny_run):
    fitting = Fitting([f"run={tiny_run('protonet')['run_dir']}"], Catalog())
    classifier = fitting.fit(coloured_classes("support", ["a", "b", "c"], 2)).classifier
    reader = classifier.encoder.reader
    queries = reader.queries(coloured_classes("new", ["b", "a"], 2), ColumnNames())
    expected = [[answer.probabilities[name] for name in "abc"] for _, answer in classifier.answers(queries)]
    inputs = reader.inputs(reader.decode(queries))
    for each in (classifier, copy.deepcopy(classifier), pickle.loads(pickle.dumps(classifier))):
        assert (each.classes, each(inputs).tolist()) == (["a", "b", "c"], expected)
