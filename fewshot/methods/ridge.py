"""Ridge regression onto one-hot labels, in its dual form."""

import torch
from torch import Tensor

from fewshot.data.episode import Episode
from fewshot.methods.geometry import balancing_weights


def dual_ridge(gram: Tensor, episode: Episode, penalty: Tensor | float) -> Tensor:
    """(K + penalty I)^-1 Y as [tasks, supports, way], for the support set's Gram matrix K."""
    ridge = penalty * torch.eye(gram.shape[1], dtype=gram.dtype, device=gram.device)
    # In the dual form, weighting an example's squared error divides its penalty.
    ridge = ridge / balancing_weights(episode.support_labels, episode.way)[..., None]
    # Unlike `solve`, this does not make the host wait for the device. The matrix is positive definite.
    return torch.linalg.solve_ex(gram + ridge, episode.membership().to(gram.dtype))[0]
