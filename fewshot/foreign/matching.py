"""Puts another code base's tensors into our modules: by their names, or layer by layer in order."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from torch import Tensor, nn

from fewshot.errors import UsageError, first_few
from fewshot.foreign.files import Tensors

_COUNTER = "num_batches_tracked"
_KINDS = {4: "convolutions", 2: "linear layers", 1: "batch norms"}  # by the axes of the weight


def in_order(theirs: Tensors, ours: Iterable[tuple[str, nn.Module]]) -> Tensors:
    """Under our names. The n-th convolution is the n-th convolution, and likewise the norms and the linear layers."""
    layers: dict[str, Tensors] = defaultdict(dict)
    for name, tensor in theirs.items():
        layer, _, part = name.rpartition(".")
        layers[layer][part] = tensor
    if strays := [f"{layer}.{min(parts)}" for layer, parts in layers.items() if _axes(parts.get("weight")) is None]:
        raise UsageError(f"there is no place for {first_few(strays, 3)}")
    named: Tensors = {}
    own = [(name, _axes(getattr(module, "weight", None))) for name, module in ours]
    for axes, kind in _KINDS.items():
        sources = [parts for parts in layers.values() if _axes(parts["weight"]) == axes]
        targets = [name for name, its_axes in own if its_axes == axes]
        if len(sources) != len(targets):
            raise UsageError(f"it has {len(sources)} {kind}, where the network has {len(targets)}")
        for target, parts in zip(targets, sources, strict=True):
            named |= {f"{target}.{part}": tensor for part, tensor in _unscaled(parts).items()}
    return named


def by_name(theirs: Tensors, network: nn.Module, what_it_is: str) -> tuple[Tensors, Tensors]:
    """The network's, whose names may all have a prefix such as `encoder.`; and the rest, such as a head."""
    needed = [name for name in network.state_dict() if not name.endswith(_COUNTER)]
    starts = {name.removesuffix(needed[0]) for name in theirs if needed and f".{name}".endswith(f".{needed[0]}")}
    prefixes = sorted(start for start in starts if all(start + name in theirs for name in needed))
    if len(prefixes) > 1:
        raise UsageError(f"it holds this backbone several times, under {first_few(prefixes)}. Save one of them")
    if not prefixes:
        absent = [name for name in needed if min(starts, default="") + name not in theirs]
        raise UsageError(
            f"it has no weights for {first_few(absent, 3) or 'this backbone'}. It has {first_few(list(theirs), 3)}. "
            f"{what_it_is}. Choose the backbone that it was saved from, or rename its tensors"
        )
    [prefix] = prefixes
    parts = tuple({prefix + name.partition(".")[0] + "." * ("." in name) for name in needed})
    # timm leaves an Identity where the classifier was.
    heads = tuple(f"{prefix}{name}." for name, module in network.named_modules() if isinstance(module, nn.Identity))
    own = {name for name in theirs if name.startswith(parts) and not name.startswith(heads)}
    rest = {name: tensor for name, tensor in theirs.items() if name not in own}
    return {name.removeprefix(prefix): tensor for name, tensor in theirs.items() if name in own}, rest


def fill(module: nn.Module, named: Tensors) -> None:
    """Every one of these tensors gets its place, or is named in an error."""
    own = module.state_dict()
    named = _with_biases_folded({name: t for name, t in named.items() if not name.endswith(_COUNTER)}, module)
    if unplaced := [name for name in named if name not in own]:
        raise UsageError(f"there is no place for {first_few(unplaced, 3)}")
    for name, tensor in named.items():
        if tensor.shape != own[name].shape and not tensor.numel() == own[name].numel() == 1:
            raise UsageError(
                f"{name} has the shape {list(tensor.shape)}, and the network needs {list(own[name].shape)}"
            )
        if not tensor.isfinite().all():
            raise UsageError(f"{name} is not finite")
    module.load_state_dict({name: tensor.reshape(own[name].shape) for name, tensor in named.items()}, strict=False)


def _axes(weight: object) -> int | None:
    return weight.ndim if isinstance(weight, Tensor) and weight.ndim in _KINDS else None


def _unscaled(parts: Tensors) -> Tensors:
    """MTL's layers keep a scale and a shift beside their weights."""
    parts = dict(parts)
    if "mtl_weight" in parts:
        parts["weight"] = parts["weight"] * parts.pop("mtl_weight")
    if "mtl_bias" in parts:
        parts["bias"] = parts["bias"] + parts.pop("mtl_bias")
    return parts


def _with_biases_folded(named: Tensors, module: nn.Module) -> Tensors:
    """Our convolutions have no bias before a batch norm. Theirs comes off that norm's running mean, to equal effect."""
    layers = [(name, layer) for name, layer in module.named_modules() if getattr(layer, "weight", None) is not None]
    for (name, layer), (following, _) in pairwise(layers):
        bias, mean = named.get(f"{name}.bias"), named.get(f"{following}.running_mean")
        is_unbiased = isinstance(layer, nn.Conv2d) and layer.bias is None
        if is_unbiased and bias is not None and mean is not None and bias.shape == mean.shape:
            named[f"{following}.running_mean"] = mean - named.pop(f"{name}.bias")
    return named
