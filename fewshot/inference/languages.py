"""Queries in another language than the examples, for an encoder of which only a part knows every language.

The other part's features of such a query are noise. They are replaced by what the first part's predict, through a
linear map that is fitted on the support set. No language need be recognised: the noise disagrees with that prediction.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from fewshot.methods.once import solved_once

# Chosen on Banking77's training sentences and xSID's validation sentences.
_PENALTY = 0.1
_FOREIGN, _FAMILIAR = 0.2, 0.5  # cosines with the prediction


def in_the_supports_language(query: Tensor, support: Tensor, shared: int) -> Tensor:
    """The first `shared` features are those of any language."""
    of_any, own = query[:, :shared], query[:, shared:]
    predicted = F.normalize(of_any @ solved_once("between encoders", lambda: _map(support, shared)), dim=-1)
    directions = F.normalize(own, dim=-1)
    trust = (((predicted * directions).sum(-1, keepdim=True) - _FOREIGN) / (_FAMILIAR - _FOREIGN)).clamp(0, 1)
    blended = F.normalize(trust * directions + (1 - trust) * predicted, dim=-1)
    return torch.cat([of_any, blended * own.norm(dim=-1, keepdim=True)], -1)


def _map(support: Tensor, shared: int) -> Tensor:
    of_any, own = F.normalize(support[:, :shared], dim=-1), F.normalize(support[:, shared:], dim=-1)
    return torch.linalg.solve(of_any.T @ of_any + _PENALTY * torch.eye(shared, device=support.device), of_any.T @ own)
