"""How far the two sides of a comparison differ, from the same weights on the same episodes, relative to the peer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from easyfsl.methods import PrototypicalNetworks
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks import peers
from benchmarks.ours import evaluation_shape, settings_of, step_of
from fewshot.data.episode import Episode
from fewshot.data.sampling import draw_episodes
from fewshot.experiment import Experiment
from fewshot.methods.base import EmbeddingMethod


def in_training(peer_loss: peers.MetaLoss, overrides: Sequence[str]) -> float:
    """In the loss or in the gradient of a step, whichever differs more."""
    experiment = Experiment.from_settings(settings_of(overrides))
    settings = experiment.settings
    # In float32 a rounding error can flip a ReLU, which a second derivative magnifies.
    # A compiled step is checked as it is timed, since another type would be another program.
    dtype = torch.float32 if settings.train.compile else torch.float64
    method, network = experiment.method.to(dtype).train(), _twin(experiment).to(dtype)
    step, ours, theirs = step_of(experiment), [], []
    for episode, labels, share in step.batches.of_step(0):
        episode = replace(episode, support=episode.support.to(dtype), query=episode.query.to(dtype))
        ours.append(step.backward(method, episode, labels, share))
        for task in _tasks(episode, labels):
            theirs.append(peer_loss(network, settings, task) / settings.train.tasks_per_step)
            theirs[-1].backward()
    gradients = ([parameter.grad for parameter in side] for side in (method.parameters(), _without_biases(network)))
    return max(difference([torch.stack(ours).sum()], [torch.stack(theirs).sum()]), difference(*gradients))


def in_pretraining(overrides: Sequence[str]) -> float:
    """In the gradient of a step."""
    experiment = Experiment.from_settings(settings_of(overrides))
    method, network = experiment.method.double().train(), _twin(experiment).double()
    episode, labels, _ = next(step_of(experiment).batches.of_step(0))
    images, labels = episode.query[:, :4].double(), labels[:, :4]
    method.loss(replace(episode, query=images), labels).backward()
    F.cross_entropy(network(images[0]), labels[0]).backward()
    return difference(
        *([each.grad for each in side] for side in (method.backbone.parameters(), network[:-1].parameters()))
    )


@torch.no_grad()
def in_embedding(overrides: Sequence[str]) -> float:
    experiment = Experiment.from_settings(settings_of(overrides))
    images = experiment.loader.inputs(experiment.data.splits["test"], np.arange(8)).double()
    return difference([experiment.method.backbone.double().eval()(images)], [_twin(experiment).double().eval()(images)])


@torch.no_grad()
def in_testing(overrides: Sequence[str]) -> float:
    """In the logits."""
    experiment = Experiment.from_settings(settings_of(overrides))
    settings, method, split = experiment.settings, experiment.method.double().eval(), experiment.data.splits["test"]
    assert isinstance(method, EmbeddingMethod)
    episode, labels = experiment.loader.episode(split, draw_episodes(split, evaluation_shape(settings), 0, range(4)))
    episode = replace(episode, support=episode.support.double(), query=episode.query.double())
    if settings.choices.method == "protonet":
        model, ours = PrototypicalNetworks(_twin(experiment).double()).eval(), -(-method(episode)).sqrt()
    else:
        # EasyFSL's head has no bias, so ours keeps its own at zero for this check.
        model, episode, rule = peers.finetuner(settings), episode.embedded(method.embed), vars(method)["rule"]
        vars(method)["rule"] = lambda values, slopes, *rest: rule(values, slopes | {"bias": 0 * slopes["bias"]}, *rest)
        ours = method.classify(episode) / settings.method["scale"]
    theirs = []
    for support, support_labels, query, _ in _tasks(episode, labels):
        model.process_support_set(support, support_labels)
        theirs.append(model(query))
    return difference([ours], theirs)


@torch.no_grad()
def _twin(experiment: Experiment) -> nn.Sequential:
    network = peers.textbook_network(experiment.settings)
    for layer in network:
        if isinstance(layer, nn.Conv2d) and layer.bias is not None:
            layer.bias.zero_()
    own = sorted(experiment.method.named_parameters(), key=lambda pair: pair[0] == "pretraining.bias")
    for theirs, (_, ours) in zip(_without_biases(network), own, strict=True):
        theirs.copy_(ours)
    return network


def _without_biases(network: nn.Sequential) -> list[Tensor]:
    """The parameters that ours has too: batch norm cancels a convolution's bias."""
    return [p for layer in network for p in ([layer.weight] if isinstance(layer, nn.Conv2d) else layer.parameters())]


def _tasks(episode: Episode, labels: Tensor) -> Iterator[peers.Task]:
    return zip(episode.support, episode.support_labels, episode.query, labels, strict=True)


def difference(ours: Iterable[Tensor | None], theirs: Iterable[Tensor | None]) -> float:
    left, right = (torch.cat([value.flatten() for value in side if value is not None]) for side in (ours, theirs))
    return ((left - right).norm() / right.norm()).item()
