import copy
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.nn import functional as F

import fewshot
from fewshot.methods.optimization.leopard import balanced_batches
from tests.support import experiment_of

SMALL = ("method=leopard", "method.hidden=8", "method.size=6", "method.batch_shots=1", "method.inner_lr=0.1")
SMALL += ("episode.train_shot=3", "episode.train_query=2", "method.test_inner_steps=10", "method.test_batch_shots=1")


def task_of(on, *words):
    experiment = experiment_of(*SMALL, *on("text_table"), *words)
    episode, labels, _ = next(experiment.training_batches().of_step(0))
    return experiment.method.double().eval(), episode, labels


def by_a_plain_loop(method, episode, factors):
    """The queries' logits before each step and after the last, from a copy that torch's own tools train."""
    copied, support, labels = copy.deepcopy(method), episode.support[0], episode.support_labels[0]
    places = [
        sorted((labels == label).nonzero()[turn].item() for label in range(5)) for turn in range(len(labels) // 5)
    ]
    first = sorted(places[0], key=lambda place: labels[place])
    softmax = copied.generator(copied.backbone(support[first])).detach().requires_grad_()
    layers = [list(copied.backbone.network.embeddings.parameters())]
    layers += [list((each.attention if method.warp else each).parameters()) for each in copied.backbone._layers()]
    layers += [*([] if method.warp else [list(copied.projection[n].parameters()) for n in (0, 2)]), [softmax]]

    def logits(inputs):
        return copied.projection(copied.backbone(inputs)) @ softmax[:, :-1].T + softmax[:, -1]

    found = [logits(episode.query[0]).detach()]
    for step, factor in enumerate(factors, start=1):
        groups = [{"params": own, "lr": factor * rate.item()} for own, rate in zip(layers, method.rates, strict=True)]
        optimizer, batch = torch.optim.SGD(groups), places[step % len(places)]
        optimizer.zero_grad()
        F.cross_entropy(logits(support[batch]), labels[batch]).backward()
        torch.nn.utils.clip_grad_norm_([value for own in layers for value in own], 1.0)
        optimizer.step()
        found.append(logits(episode.query[0]).detach())
    return found


@pytest.mark.parametrize(("warp", "weights"), [(True, {0: 1, 3: 8, 6: 64, 7: 128}), (False, {7: 1})])
def test_training_and_testing_match_a_plain_loop(on, warp, weights):
    method, episode, labels = task_of(on, f"method.warp={warp}", "episode.shot=3")
    method.rates.data *= torch.linspace(1, 3, len(method.rates))
    logits = by_a_plain_loop(method, episode, [1] * 7)
    expected = sum(weight * F.cross_entropy(logits[step], labels[0]) for step, weight in weights.items())
    assert method.loss(episode, labels).item() == pytest.approx(expected.item() / sum(weights.values()), rel=1e-5)
    at_test = by_a_plain_loop(method, episode, [0, *(1 - step / 10 for step in range(1, 10))])[-1]
    torch.testing.assert_close(method(episode)[0], at_test, rtol=0, atol=1e-5)


@pytest.mark.parametrize("warp", [True, False])
def test_warp_layers_do_not_move_in_the_inner_loop_and_do_in_the_outer(on, warp):
    method, episode, labels = task_of(on, f"method.warp={warp}")
    own = dict(method.named_parameters())
    warped = {name for name in own if name.startswith("projection") or (".layer." in name and "attention" not in name)}
    batches = balanced_batches(episode.support[0], episode.support_labels[0], 5, 1)
    adapted = method.adapted(method.start(batches[0], 5), batches, range(3))
    moved = {name for name in own if name in adapted and not torch.equal(adapted[name], own[name])}
    assert len(warped) == 16
    assert moved & warped == (set() if warp else warped)
    assert any("attention" in name for name in moved)
    assert not any(name.startswith("generator") for name in moved)

    method.loss(episode, labels).backward()
    assert all(own[name].grad.any() for name in own if name in warped or name.startswith("generator"))
    assert method.rates.grad.all()


def test_after_one_step_the_gradient_of_the_rates_is_that_of_finite_differences(on):
    method, episode, labels = task_of(on, "method.inner_steps=1")
    method.loss(episode, labels).backward()
    for layer, gradient in enumerate(method.rates.grad):
        losses = []
        for change in (1e-6, -2e-6):
            method.rates.data[layer] += change
            losses.append(method.loss(episode, labels).item())
        method.rates.data[layer] += 1e-6
        assert gradient.item() == pytest.approx((losses[0] - losses[1]) / 2e-6, rel=1e-3, abs=1e-8)


def test_a_rate_that_fell_below_zero_can_come_back(on):
    method, episode, labels = task_of(on, "method.inner_steps=1")
    method.rates.data[-1] = -0.1
    method.float().before_training_step(0.5)
    method.loss(episode, labels).backward()
    assert method.rates[-1] > 0 != method.rates.grad[-1]


def test_one_model_takes_tasks_of_two_three_and_four_classes_and_shows_its_rates(on):
    short = (
        "train.steps=3",
        "train.val_every=0",
        "method.inner_steps=1",
        "method.test_inner_steps=2",
        "method.warp=true",
    )
    results = fewshot.train(*SMALL, *on("smlmt"), *short, "eval.ways=[2,3,4]")
    assert [row["way"] for row in results["results"]] == [2, 3, 4]
    events = EventAccumulator(str(Path(results["run_dir"], "tensorboard"))).Reload()
    rates = {tag: events.Scalars(tag)[-1].value for tag in events.Tags()["scalars"] if tag.startswith("inner_rate/")}
    assert [tag.partition("/")[2] for tag in rates] == ["block0", "block1", "block2", "softmax"]
    assert all(rate == pytest.approx(0.1, abs=1e-3) and rate != pytest.approx(0.1) for rate in rates.values())


def test_started_as_class_means_it_answers_as_they_do_and_its_generator_still_learns(on):
    method, episode, labels = task_of(
        on, "method.start=class_means", "method.test_inner_steps=0", "method.test_batch_shots=3"
    )
    support, query = (F.normalize(method.backbone(each[0])) for each in (episode.support, episode.query))
    means = F.normalize(episode.membership()[0].T.double() @ support)
    torch.testing.assert_close(method(episode)[0], 25 * query @ means.T)
    method.loss(episode, labels).backward()
    assert method.generator[-1].weight.grad.any() and method.projection[-1].weight.grad.any()
