from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from torch.nn import functional as F

import fewshot
from fewshot.methods import (
    PTMAP,
    RFS,
    AlphaTIM,
    DistributionCalibration,
    KernelRidge,
    LaplacianShot,
    Prototypes,
    SimpleShot,
    SoftKMeans,
)
from fewshot.methods.base import Setup
from fewshot.methods.logistic import logistic_regression
from tests.support import (
    ON_A_RUN,
    TINY,
    Unchanged,
    assert_close,
    checkpoint_of,
    experiment_of,
    hand_episode,
    random_episode,
)


def built(cls, features=4, unlabelled=0, **options):
    return cls(Unchanged(), Setup((features,), 3, 3, unlabelled=unlabelled), **options).double()


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def softmax(logits):
    return torch.tensor(logits).softmax(-1).numpy()


def distances(left, right):
    return ((left[:, None] - right) ** 2).sum(-1)


def first_task(episode):
    return episode.support[0].numpy(), episode.support_labels[0].numpy(), episode.query[0].numpy()


def means_of(support, labels):
    return np.stack([support[labels == label].mean(0) for label in range(3)])


def test_simpleshot_centres_on_the_base_classes_before_it_scales():
    episode, method = hand_episode([[2, 1], [1, 3]], [0, 1], [[4, 5]]), built(SimpleShot, 2)
    method.study_base_classes(torch.tensor([[0.0, 0], [2, 2]]), torch.tensor([0, 1]))
    assert_close(method(episode), [[[-0.8, -0.4]]])  # (0.6, 0.8) against (1, 0) and (0, 1)
    assert_close(built(SimpleShot, 2, transform="none")(episode), [[[-20, -13]]])


@pytest.mark.parametrize("validated", [0, 3])
def test_the_base_mean_is_that_of_the_kept_weights(validated):
    words = [word for word in TINY if "val_e" not in word]
    results = fewshot.train("method=simpleshot", *words, f"train.val_every={validated}")
    method, experiment = fewshot.load(results["run_dir"]), experiment_of(*TINY)
    split = experiment.data.splits["train"]
    with torch.no_grad():
        assert_close(method.base_mean, method.backbone(experiment.loader.inputs(split, np.arange(len(split)))).mean(0))
    assert checkpoint_of(results["run_dir"], "last")["weights"]["base_mean"].any()


def test_laplacianshot_against_a_loop():
    episode, _ = random_episode(4)
    support, labels, query = first_task(episode)
    own = -distances(unit(query), means_of(unit(support), labels))
    nearest, logits = distances(unit(query), unit(query)).argsort(1)[:, 1:3], own
    for _ in range(4):
        logits = own + 0.7 * softmax(logits)[nearest].sum(1)
    assert_close(built(LaplacianShot, iterations=4, rectify=False)(episode)[0], logits)


@pytest.mark.parametrize("radius", [None, 1.2])
def test_soft_kmeans_against_a_loop_and_only_unlabelled_examples_move_it(radius):
    episode = replace(random_episode(4)[0], unlabelled=torch.randn(2, 7, 4).double())
    (support, labels, query), others = first_task(episode), unit(episode.unlabelled[0].numpy())
    shares = np.exp(-10 * distances(others, means_of(unit(support), labels)))
    shares /= shares.sum(1, keepdims=True) + (np.exp(-10 * radius**2) if radius else 0)
    centres = np.stack(
        [(unit(support)[labels == c].sum(0) + shares[:, c] @ others) / (2 + shares[:, c].sum()) for c in range(3)]
    )
    method = built(SoftKMeans, unlabelled=1, radius=radius)
    assert_close(method(episode)[0], -10 * distances(unit(query), centres))
    assert (method.transductive, built(SoftKMeans).transductive) == (False, True)


def test_pt_map_against_a_loop_whose_plan_is_balanced():
    episode = random_episode(4)[0].embedded(torch.abs)
    support, labels, query = first_task(episode)
    support, query = (unit(unit(part**0.5) - unit(part**0.5).mean(0)) for part in (support, query))
    centres = means_of(support, labels)
    for _ in range(4):
        plan = np.exp(-distances(query, centres))
        for _ in range(200):
            plan *= 2 / plan.sum(0)
            plan /= plan.sum(1, keepdims=True)
        centres += 0.2 * ((plan.T @ query + 2 * means_of(support, labels)) / 4 - centres)
    assert_close(built(PTMAP, scale=1, iterations=3)(episode)[0].softmax(-1), plan)


def test_alpha_tim_takes_adams_steps_on_its_objective():
    episode, _ = random_episode(4)
    support, query, labels = F.normalize(episode.support[0]), F.normalize(episode.query[0]), episode.support_labels[0]
    weight = torch.tensor(means_of(support.numpy(), labels.numpy()), requires_grad=True)
    optimizer, alpha = torch.optim.Adam([weight], 0.01), 3.25  # at two shots

    def logits(features):
        return -15 / 2 * torch.cdist(features, weight).square()

    for _ in range(5):
        p = logits(query).softmax(-1)
        information = ((p**alpha).sum(1).mean() - (p.mean(0) ** alpha).sum()) / (alpha - 1)
        optimizer.zero_grad()
        (F.cross_entropy(logits(support), labels) - information).backward()
        optimizer.step()
    assert_close(built(AlphaTIM, inner_steps=5, inner_lr=0.01)(episode)[0].softmax(-1), logits(query).softmax(-1))


@pytest.mark.parametrize("shot", [1, 4], ids=["dual", "primal"])
@pytest.mark.parametrize("inverse_penalty", [0.1, 1, 10])
def test_the_logistic_regression_is_that_of_a_general_solver(inverse_penalty, shot):
    episode = random_episode(4, shot=shot)[0].embedded(F.normalize)
    support, labels, query = first_task(episode)

    def logits(flat, features):
        return features @ flat[:12].reshape(4, 3) + flat[12:]

    def objective(flat):
        return (
            flat[:12] @ flat[:12] / 2
            - inverse_penalty * np.log(softmax(logits(flat, support))[range(3 * shot), labels]).sum()
        )

    best = softmax(logits(minimize(objective, np.zeros(15)).x, query))
    assert logistic_regression(episode, inverse_penalty, 30)[0].softmax(-1).numpy() == pytest.approx(best, abs=3e-3)


def test_calibrated_samples_have_the_papers_mean_and_covariance():
    method, base = (
        built(DistributionCalibration, 3, power_of_base=False),
        torch.rand(3, 9, 3).double() + torch.tensor([0, 1, 9])[:, None, None],
    )
    method.study_base_classes(base.flatten(0, 1), torch.arange(27) // 9)
    example = torch.full((3,), 0.5).double()
    samples = method.drawn_around(example[None, None], 40_000)[0, 0]
    assert samples.mean(0).numpy() == pytest.approx(
        ((base[0].mean(0) + base[1].mean(0) + example) / 3).numpy(), abs=0.01
    )
    assert samples.T.cov().numpy() == pytest.approx(((base[0].T.cov() + base[1].T.cov()) / 2 + 0.21).numpy(), abs=0.01)


@pytest.mark.parametrize("student", ["fresh", "teacher"])
def test_distillation_follows_the_run_that_it_starts_from(student, tiny_run):
    run = tiny_run("rfs")["run_dir"]
    words = (
        "method=rfs",
        *ON_A_RUN,
        f"backbone.init_from={run}",
        "method.distillation=0.25",
        f"method.student={student}",
    )
    experiment, teacher = experiment_of(*words), fewshot.load(run)
    episode, labels, _ = next(experiment.training_batches().of_step(0))
    method = experiment.method.train()
    own, taught = (
        F.linear(each.backbone(episode.query[0]), each.pretraining["weight"], each.pretraining["bias"])
        for each in (method, teacher)
    )
    p, q = (taught / 4).softmax(-1), (own / 4).softmax(-1)
    assert_close(
        method.loss(episode, labels), 0.75 * F.cross_entropy(own, labels[0]) + 4 * (p * (p / q).log()).sum(1).mean()
    )
    assert method.backbone.blocks[1][0].weight.equal(teacher.backbone.blocks[1][0].weight) is (student == "teacher")
    results = fewshot.train(*words)
    assert fewshot.evaluate(f"run={results['run_dir']}")["results"] == results["results"]


def test_distillation_without_a_teacher_is_refused():
    with pytest.raises(fewshot.UsageError, match="needs a teacher"):
        built(RFS, distillation=0.5)


def test_mixup_and_label_smoothing_blend_the_targets():
    method = Prototypes(Unchanged(), Setup((4,), 3, 3, input_shape=(1, 2, 2)), mixup=0.5, label_smoothing=0.3).double()
    episode, labels = random_episode(4, tasks=1)
    torch.manual_seed(1)
    share = torch.distributions.Beta(*[torch.tensor(0.5).double()] * 2).sample()
    inputs, targets = (
        x * (1 - share) + x.roll(1, 0) * share for x in (episode.query[0], 0.7 * F.one_hot(labels[0]).double() + 0.1)
    )
    torch.manual_seed(1)
    logits = F.linear(inputs, method.pretraining["weight"], method.pretraining["bias"])
    assert_close(method.loss(episode, labels), F.cross_entropy(logits, targets))


def test_kernel_ridge_solves_its_system():
    episode, _ = random_episode(4, tasks=1)
    support, query = unit(episode.support[0].numpy()), unit(episode.query[0].numpy())
    gram, labels = np.exp(2 * (support @ support.T - 1)), np.eye(3)[episode.support_labels[0]]
    expected = np.exp(2 * (query @ support.T - 1)) @ np.linalg.inv(gram + 0.5 * np.eye(6)) @ labels
    assert_close(built(KernelRidge, sharpness=2, penalty=0.5)(episode)[0], expected)
