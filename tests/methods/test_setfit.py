import copy

import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional as F

from fewshot.backbones.any_module import AnyModule
from fewshot.methods import SetFit, Setup
from fewshot.methods.finetune.setfit import pairs_of
from tests.support import random_episode


@given(
    st.lists(st.integers(0, 3), min_size=2, max_size=12).filter(lambda labels: len(set(labels)) > 1), st.integers(1, 3)
)
def test_each_round_gives_each_example_one_partner_of_each_kind(labels, rounds):
    pairs = pairs_of(torch.tensor(labels), rounds).tolist()
    for example, label in enumerate(labels):
        partners = [other for one, other in pairs if one == example]
        assert sorted(labels[other] == label for other in partners) == [False] * rounds + [True] * rounds
        assert (example in partners) == (labels.count(label) == 1)


def test_it_tunes_as_a_plain_loop_does():
    episode, _ = random_episode(4, tasks=1)
    [support], [labels], network = episode.support, episode.support_labels, nn.Linear(4, 3).double()
    method = SetFit(
        AnyModule(copy.deepcopy(network)), Setup((3,), 3, 3), rounds=5, inner_batch=3, inner_lr=0.1
    ).double()
    optimizer = torch.optim.Adam(network.parameters())
    for step, pairs in enumerate(pairs_of(labels, 5).split(3)):  # 20 steps, of which 2 warm up
        optimizer.param_groups[0]["lr"] = 0.1 * min((step + 0.5) / 2, (19.5 - step) / 18)
        cosines = F.cosine_similarity(network(support[pairs[:, 0]]), network(support[pairs[:, 1]]))
        optimizer.zero_grad()
        F.mse_loss(cosines, (labels[pairs[:, 0]] == labels[pairs[:, 1]]).double()).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
    with torch.no_grad():
        torch.testing.assert_close(
            method.eval()(episode), method.classify(episode.embedded(network)), atol=1e-5, rtol=0
        )
