from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewshot.config.options import Count, Fraction, NonNegative
from fewshot.methods.base import Backbone, Episode, Policy, Setup, Traits


class RL2(Policy):
    """RL^2 (Duan et al. 2016, arXiv 1611.02779), as trained by Wang et al. 2016 (arXiv 1611.05763).

    A GRU reads its last arm and reward, and picks the next arm. Its state lasts through one task. No weight changes at
    test: all learning is in that state. Training is advantage actor-critic with generalised advantages, whose `trace`
    is lambda, and a bonus for `entropy` that fades to 0.

    Departures: the GRU is told how many pulls are left. At test it takes its likeliest arm.
    """

    traits = Traits(has_learned_head=True)
    entropy_now: Tensor

    def __init__(
        self,
        backbone: Backbone,
        setup: Setup,
        *,
        units: Count = 48,
        discount: Fraction = 0.99,
        trace: Fraction = 0.3,  # λ, of the advantages
        entropy: NonNegative = 0.05,  # the bonus at the start of training
    ) -> None:
        super().__init__(backbone, setup)
        self.fixed_way, self.discount, self.trace, self.entropy = setup.way, discount, trace, entropy
        self.pulls, self.cell = setup.features, nn.GRUCell(2 * setup.way + 1, units)
        self.actor, self.critic = nn.Linear(units, setup.way), nn.Linear(units, 1)
        self.register_buffer("entropy_now", torch.zeros(()), persistent=False)

    def before_training_step(self, progress: float) -> None:
        self.entropy_now.fill_(self.entropy * (1 - progress))

    def choose(self, last: Tensor, pulls_left: int, state: Any) -> tuple[Tensor, list[Tensor]]:
        """The state is the GRU's outputs so far."""
        output = self.cell(F.pad(last.flatten(1), (0, 1), value=pulls_left / self.pulls), state[-1] if state else None)
        logits = self.actor(output).detach()
        logits = logits - torch.empty_like(logits).exponential_().log() if self.training else logits  # Gumbel's trick
        return logits.argmax(-1), [*(state or ()), output]

    def loss(self, episode: Episode, query_labels: Tensor) -> Tensor:
        arms, rewards, state = self.play(episode.support)
        outputs = torch.stack(state, 1)
        pulls_left = torch.arange(arms.shape[1], 0, -1, device=arms.device)
        log_p, values = self.actor(outputs).log_softmax(-1), pulls_left * (0.5 + self.critic(outputs)[..., 0] / 4)
        advantages = generalised_advantages(rewards, values.detach(), self.discount, self.trace)
        policy = -advantages * log_p.gather(2, arms[..., None])[..., 0] + self.entropy_now * (log_p.exp() * log_p).sum(
            -1
        )
        return (policy + (values - values.detach() - advantages).square() / 2).mean()


def generalised_advantages(rewards: Tensor, values: Tensor, discount: float, trace: float) -> Tensor:
    """[tasks, pulls] (Schulman et al. 2016, arXiv 1506.02438)."""
    errors = rewards + discount * F.pad(values[:, 1:], (0, 1)) - values
    pulls = torch.arange(rewards.shape[1], device=rewards.device, dtype=rewards.dtype)
    return errors @ ((discount * trace) ** (pulls[:, None] - pulls).clamp_min(0)).tril()
