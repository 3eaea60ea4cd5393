from dataclasses import replace

import pytest
import torch
from torch.nn import functional as F

from fewshot.methods import RFS, CovarianceGAN, DeltaEncoder, Imaginary, SemanticAugmentation, Setup
from fewshot.methods.augmentation.base import partners
from fewshot.methods.augmentation.covariance_gan import covariance_gap
from tests.support import Unchanged, assert_close, random_episode


def built(cls, **options):
    return cls(Unchanged(), Setup((4,), 3, train_classes=2, vector_size=3), **options).double().eval()


@pytest.mark.parametrize("control", [{"samples": 0}, {"noise": 1e-9}])
def test_without_new_examples_or_with_mere_copies_it_is_a_logistic_regression(control):
    episode, _ = random_episode(4)
    expected = built(RFS, iterations=20)(episode)
    torch.testing.assert_close(built(DeltaEncoder, **control)(episode), expected, atol=1e-3, rtol=0)


def test_the_noise_control_has_its_size_and_each_made_example_its_class():
    episode, _ = random_episode(4, tasks=1)
    enlarged = built(Imaginary, samples=2000, noise=0.5).enlarged(episode)
    made = enlarged.support[0, 6:].unflatten(0, (6, 1000))
    assert (made - episode.support[0, :, None]).std() == pytest.approx(0.5, abs=0.01)
    assert enlarged.support_labels[0, 6::1000].equal(episode.support_labels[0])


def test_imaginary_takes_the_mean_of_real_and_made_features():
    method, (episode, _) = built(Imaginary, samples=4, noise_size=0), random_episode(4, tasks=1)
    both = episode.support[0] + 2 * (episode.support[0] + method.generator(episode.support[0]))
    means = torch.stack([both[episode.support_labels[0] == label].mean(0) for label in range(3)])
    assert_close(method.classify(episode)[0].float(), 10 * F.normalize(episode.query[0]) @ F.normalize(means).T)


def test_the_delta_encoder_weights_its_errors_and_takes_its_codes_from_within_a_class():
    method, (episode, answers) = built(DeltaEncoder), random_episode(4, tasks=1, shot=1)
    anchors = episode.support[0, episode.support_labels[0].argsort()[answers[0]]]
    assert_close(partners(episode, answers)[0], anchors)
    rebuilt = anchors + method.decoder(torch.cat([method.encoder(episode.query[0] - anchors), anchors], 1))
    errors = (rebuilt - episode.query[0]).abs()
    assert_close(
        method.generator_loss(episode, answers), (errors**2 / (errors**2).sum(1, keepdim=True) * errors).sum(1).mean()
    )
    base = torch.randn(3, 4).double()
    with torch.no_grad():
        method.study_base_classes(base, torch.tensor([0, 1, 1]))
    assert_close(method.deltas[0], method.encoder(base[1] - base[2]))
    method.deltas[1] = -method.deltas[0]
    example = episode.support[0, 2]
    first, second = (method.decoder(torch.cat([code, example])) for code in method.deltas[:2])
    assert_close(method.made(episode, 2)[0, 2], example + torch.stack([first - second, second - first]) / 2)


def test_the_covariance_gap_sums_the_ten_largest_singular_values():
    made, originals = torch.randn(2, 1, 60, 14).double()
    members = torch.stack([torch.arange(60) < 25, torch.arange(60) >= 25])
    differences = [made[0, own].T.cov(correction=0) - originals[0, own].T.cov(correction=0) for own in members]
    expected = torch.linalg.svdvals(torch.stack(differences))[:, :10].sum(1)
    torch.testing.assert_close(
        covariance_gap(made, originals, members[None].double(), 300)[0], expected, atol=0, rtol=1e-3
    )
    torch.testing.assert_close(covariance_gap(made, originals, members[None].double())[0], expected, atol=0, rtol=0.15)


def test_the_gans_players_each_get_their_own_gradient_and_related_classes_lend_their_examples(monkeypatch):
    method, (episode, answers) = built(CovarianceGAN, cycle=0, covariance=0), random_episode(4)
    verdict, verdicts = CovarianceGAN._verdict, []
    monkeypatch.setattr(CovarianceGAN, "_verdict", lambda *given: verdicts.append(verdict(*given)) or verdicts[-1])
    method.generator_loss(episode, answers)
    players = method.discriminator[0].weight, method.there[0].weight
    reached = [
        [each is not None for each in torch.autograd.grad(loss, players, allow_unused=True)] for loss in verdicts
    ]
    assert reached == [[True, False], [True, False], [False, True]]

    base = torch.tensor([[9, 1, 0, 0], [9, -1, 0, 0], [-9, 0, 2, 0], [-9, 0, -2, 0]]).double()
    method.study_base_classes(base, torch.tensor([0, 0, 1, 1]))
    monkeypatch.setattr(type(method.there), "forward", lambda _, inputs: inputs[..., :4])
    assert_close(
        method.made(replace(episode, support=base[None, 2:3]), 2)[0, 0] - base[2], [[0, 0, 2, 0], [0, 0, -2, 0]]
    )


def test_semantic_noise_is_a_share_of_the_distance_to_the_nearest_other_class():
    method, (episode, answers) = built(SemanticAugmentation), random_episode(4, tasks=1, shot=1)
    episode = replace(episode, class_vectors=torch.eye(3)[None])
    codes = method.encoder(episode.query[0])
    loss = F.mse_loss(codes, 3**0.5 * torch.eye(3).double()[answers[0]]) + F.mse_loss(
        method.decoder(codes), episode.query[0]
    )
    assert_close(method.generator_loss(episode, answers), loss)
    method.decoder, codes = torch.nn.Identity(), method.encoder(episode.support[0])
    nearest = torch.cdist(codes, codes).sort().values[:, 1:2]
    assert_close((method.made(episode, 5)[0] - codes[:, None]).norm(dim=-1), 0.15 * nearest.expand(3, 5))
