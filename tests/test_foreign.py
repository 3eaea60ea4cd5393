"""Checkpoints in other code bases' layouts, from networks that are written out here as those have them."""

import os
from argparse import Namespace
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import fewshot
from fewshot.backbones.conv4 import Conv4
from fewshot.config.catalog import Catalog
from fewshot.config.compose import compose_job
from fewshot.experiment import Experiment
from fewshot.foreign.files import read_tensors
from fewshot.runs.run import Run
from tests.support import SMALL_DATA, SMALL_EVAL, assert_identical

EVAL = (*SMALL_DATA, *SMALL_EVAL)


def block(channels, padding=1, pools=True):
    layers = [nn.Conv2d(channels, 64, 3, padding=padding), nn.BatchNorm2d(64), nn.ReLU()]
    return nn.Sequential(*layers, *[nn.MaxPool2d(2)] * pools)


def shaken(network):
    for tensor in network.state_dict().values():
        if tensor.ndim == 1:
            tensor += torch.rand_like(tensor)
    return network.eval()


def conv4(names):
    return shaken(nn.Sequential(OrderedDict(zip(names, map(block, (1, 64, 64, 64)), strict=True))))


def prefixed(prefix, network):
    return {prefix + name: value for name, value in network.state_dict().items()}


def method_of(*words):
    return Experiment.on_all_ranks(compose_job([*EVAL, *words], Catalog())).method.eval()


@pytest.fixture
def simple_shot():
    network = conv4(["conv1", "conv2", "conv3", "conv4"])
    beside = {"opt": Namespace(rate=0.1), "best": np.float32(0.5), "score": torch.ones(()), "losses": np.ones(3)}
    content = beside | {"state_dict": prefixed("module.", network), "optimizer": {"state": {"a": torch.ones(1)}}}
    torch.save(content, "theirs.pth.tar", _use_new_zipfile_serialization=False)
    return network


@pytest.mark.parametrize("key", ["weights", "backbone.weights"])
@torch.no_grad()
def test_a_known_layout_gives_its_own_networks_features_biases_included(simple_shot, key):
    images = torch.randn(3, 1, 16, 16)
    torch.testing.assert_close(method_of(f"{key}=theirs.pth.tar").backbone(images), simple_shot(images).flatten(1))


def test_a_known_layout_brings_its_preprocessing_and_keys_change_it(simple_shot):
    def preprocessing(*words):
        return Run(
            Path(fewshot.evaluate(*EVAL, "weights=theirs.pth.tar", *words)["run_dir"])
        ).config.settings.preprocessing

    assert (preprocessing().mean, preprocessing().filter) == ([0.485], "bilinear")
    assert (preprocessing("preprocessing.mean=[0.1]").mean, preprocessing().std) == ([0.1], [0.229])


@torch.no_grad()
def test_the_relation_networks_two_files_give_its_scores(cli):
    layers = block(1, 0), block(64, 0), block(64, pools=False), block(64, pools=False)
    encoder = shaken(nn.Sequential(OrderedDict((f"layer{n}", layer) for n, layer in enumerate(layers, 1))))
    parts = {"layer1": block(128), "layer2": block(64), "flat": nn.Flatten(), "fc1": nn.Linear(64, 8)}
    module = shaken(nn.Sequential(OrderedDict(parts | {"relu": nn.ReLU(), "fc2": nn.Linear(8, 1)})))
    torch.save(encoder.state_dict(), "encoder.pkl")
    torch.save(module.state_dict(), "module.pkl")
    words = ("method=relation", "backbone=conv4_relation", "weights=module.pkl,encoder.pkl")
    images, labels = torch.randn(10, 1, 28, 28), torch.tensor([[0, 0, 1, 1, 2, 2]])
    ours = method_of(*words, "dataset.image_size=28")
    support, query = map(encoder.train(), images.split([6, 4]))  # they test with batch statistics, on sums of maps
    pairs = [torch.cat([maps, one]) for one in query for maps in support.unflatten(0, (3, 2)).sum(1)]
    logits = ours(fewshot.Episode(images[None, :6], labels, images[None, 6:], 3))
    torch.testing.assert_close(logits[0], module.train()(torch.stack(pairs)).view(4, 3))
    outcome = cli("eval", *words, *EVAL[1:])
    assert (outcome.status, "untrained" in outcome.out.lower(), "transductive" in outcome.out) == (0, False, True)


def test_feats_attention_is_loaded_and_may_not_be_left_out(refused):
    attention = {f"w_{part}s": nn.Linear(64, 64, bias=False) for part in "qkv"}
    attention = shaken(nn.ModuleDict(attention | {"layer_norm": nn.LayerNorm(64), "fc": nn.Linear(64, 64)}))
    backbone = prefixed("encoder.encoder.", conv4("0123"))
    torch.save({"params": backbone | prefixed("slf_attn.", attention)}, "feat.pth")
    torch.save({"params": backbone}, "backbone.pth")
    method = method_of("method=feat", "weights=feat.pth")
    assert_identical(method.projections.weight[64:128], attention.w_ks.weight)
    assert_identical(method.norm.bias, attention.layer_norm.bias)
    assert "no weights for projections.weight" in refused("eval", *EVAL, "method=feat", "weights=backbone.pth")
    assert "no place for output.weight" in refused("eval", *EVAL, "method=protonet", "weights=feat.pth")


def test_closer_look_has_each_layer_twice_and_a_classifier_that_no_test_reads(cli):
    network, state = conv4("0123"), {"classifier.weight": torch.ones(9, 64), "classifier.bias": torch.ones(9)}
    for number, own in enumerate(network):
        for name, layer in (("C", own[0]), ("BN", own[1]), ("trunk.0", own[0]), ("trunk.1", own[1])):
            state |= prefixed(f"feature.trunk.{number}.{name}.", layer)
    torch.save({"epoch": 399, "state": state}, "399.tar")
    images = torch.randn(3, 1, 16, 16)
    torch.testing.assert_close(
        method_of("method=baseline", "weights=399.tar").backbone(images), network(images).flatten(1)
    )
    assert "state.classifier.weight" in cli("eval", *EVAL, "method=baseline", "weights=399.tar").err


@torch.no_grad()
def test_our_own_names_with_biases_lose_none_and_any_other_tensor_is_named(refused):
    network, images = conv4("0123"), torch.randn(3, 1, 16, 16)
    torch.save(prefixed("blocks.", network), "renamed.pt")
    torch.testing.assert_close(method_of("backbone.weights=renamed.pt").backbone(images), network(images).flatten(1))
    for key, name in (("backbone.weights", "blocks.4.0.weight"), ("weights", "gate.weight")):
        torch.save(prefixed("blocks.", network) | {name: torch.ones(2)}, "more.pt")
        assert f"no place for {name}" in refused("eval", *EVAL, f"{key}=more.pt")


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (("eval", "backbone=conv4_local"), "Its network is a Conv4 or a ResNet"),
        (("eval", "backbone.width=8"), "needs [8, 1, 3, 3]"),
        (("eval", "weights=theirs.pth.tar,theirs.pth.tar"), "Several of the files"),
        (("eval", "weights=absent.pt"), "are not there"),
        (("train",), "use backbone.weights="),
    ],
)
def test_a_mistake_is_named(simple_shot, refused, words, told):
    assert told in refused(words[0], *EVAL, "weights=theirs.pth.tar", *words[1:])


class Trap:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("is_zip", [True, False])
def test_nothing_in_a_file_is_run_and_a_pickled_network_gives_its_tensors(is_zip):
    network = Conv4((1, 16, 16), width=2)
    torch.save({"trap": Trap(), "model": network}, "whole.pt", _use_new_zipfile_serialization=is_zip)
    assert_identical(read_tensors(Path("whole.pt")), prefixed("model.", network))
    assert not Path("ran").exists()


@pytest.mark.filterwarnings("ignore:.*jit")
def test_a_torchscript_program_and_a_cut_file_are_refused(simple_shot, refused):
    torch.jit.trace(simple_shot, torch.ones(1, 1, 16, 16)).save("program.pt")
    Path("cut.pt").write_bytes(Path("theirs.pth.tar").read_bytes()[:-1000])
    assert "TorchScript" in refused("eval", *EVAL, "weights=program.pt")
    assert "damaged" in refused("eval", *EVAL, "weights=cut.pt")
