"""How each known repository names its tensors, and what its networks expect that the tensors' shapes do not show.

A pattern is matched at the start of a name as `read_tensors` gives it. docs/pretrained.md lists the repositories.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from fewshot.foreign.files import Tensors

Options = Mapping[str, Any]


def _pixels(mean: list[float], std: list[float], resized: float = 1, keep_aspect: bool = True) -> Options:
    """`resized` is the side before the central crop, over that after it."""
    crop = 1 if resized == 1 else math.floor(1e6 / resized) / 1e6  # rounded down, so that no pixel is lost to rounding
    return {"mean": mean, "std": std, "crop": crop, "keep_aspect": keep_aspect, "filter": "bilinear"}


_IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
_MINI = [0.472141, 0.453308, 0.409961], [0.277184, 0.267750, 0.284490]
_CHEN = _pixels(*_IMAGENET, 1.15, keep_aspect=False)
_CONV4 = {"width": 64, "pooling": "flatten", "round_up": False}
_RESNET12 = {"widths": [64, 160, 320, 640], "pooling": "mean", "last_pool": True}
_RELATION = {"padded": False, "slope": 0}


@dataclass(frozen=True)
class Layout:
    repository: str
    mark: str  # a pattern that some name of its files has, and none of a later layout's
    backbone: str  # the pattern of the backbone's tensors
    networks: Mapping[str, Options]  # the classes of backbone that it may be, with their options
    preprocessing: Options
    classifier: str = "$"  # of the base classes, which no test reads
    head: Callable[[Tensors], Tensors] = lambda _: {}  # takes the method's own tensors out, and renames them
    methods: Mapping[str, Options] = field(default_factory=dict)  # by the name of the class
    size: int = 84  # of photographs; smaller images keep theirs
    on_cifar: Options = field(default_factory=dict)  # other preprocessing at 32 px
    copies: str = "$"  # second names of the backbone's tensors
    compared: str = "$"  # the layers of the method that are matched in order, as the backbone's are


def _renaming(**names: str) -> Callable[[Tensors], Tensors]:
    """From our name, or its start, to theirs. In ours, __ stands for a dot."""

    def renamed(rest: Tensors) -> Tensors:
        return {
            name.replace(theirs, ours.replace("__", "."), 1): rest.pop(name)
            for ours, theirs in names.items()
            for name in list(rest)
            if name == theirs or name.startswith(f"{theirs}.")
        }

    return renamed


def _of_feat(rest: Tensors) -> Tensors:
    head = _renaming(output="params.slf_attn.fc", norm="params.slf_attn.layer_norm")(rest)
    if (names := [f"params.slf_attn.w_{part}s.weight" for part in "qkv"]) and rest.keys() >= set(names):
        head["projections.weight"] = torch.cat([rest.pop(name) for name in names])
    return head


def _of_frn(rest: Tensors) -> Tensors:
    learned = zip(("log_penalty", "log_rho"), rest.pop("r", ()), strict=False)
    return dict(learned) | _renaming(scale="scale")(rest)


def _of_mtl(rest: Tensors) -> Tensors:
    """Their head is there twice, the second time as `vars`."""
    parts = [rest.pop(f"params.base_learner.{name}", None) for name in ("fc1_w", "fc1_b", "vars.0", "vars.1")]
    weight, bias, *_ = parts
    return {} if weight is None or bias is None else {"head": torch.cat([weight.T, bias[None]])}


def _of_r2d2(rest: Tensors) -> Tensors:
    rest.pop("adjust.bias", None)  # it is added to every logit alike
    learned = {"log_penalty": rest.pop("lambda_rr.l").log()} if "lambda_rr.l" in rest else {}
    return learned | _renaming(scale="adjust.scale")(rest)


def _feat(mark: str, networks: Mapping[str, Options], pixels: tuple[list[float], list[float]]) -> Layout:
    preprocessing = _pixels(*pixels, 92 / 84)
    return Layout("Sha-Lab/FEAT", mark, r"params\.encoder\.", networks, preprocessing, r"params\.fc\.", _of_feat)


def _deepbdc(mark: str, networks: Mapping[str, Options], resized: float, size: int = 84) -> Layout:
    preprocessing = _pixels([0.472, 0.453, 0.410], [0.277, 0.268, 0.285], resized)
    head, own = _renaming(log_temperature="state.dcov.temperature"), r"state\.dcov\.conv_dr_block\."
    name, classifier = "Fei-Long121/DeepBDC", r"state\.classifier\."
    return Layout(name, mark, r"state\.feature\.", networks, preprocessing, classifier, head, size=size, compared=own)


def _closer_look(mark: str, networks: Mapping[str, Options], size: int = 84) -> Layout:
    return Layout(
        "wyharveychen/CloserLookFewShot",
        mark,
        r"state\.feature\.",
        networks,
        _CHEN,
        r"state\.classifier\.",
        _renaming(query_cell="state.FCE.lstmcell", support_lstm="state.G_encoder", head="state.classifier"),
        {
            "RelationNet": {"transductive": False, "class_map": "mean"},
            "MatchingNet": {"fce": True, "scale": 100, "summed_cosines": False},
            "MAML": {"inner_steps": 5, "test_inner_steps": 5, "inner_lr": 0.01},
        },
        size,
        copies=r"state\.(feature\.trunk\.\d+|relation_module\.layer\d)\.trunk\.",
        compared=r"state\.relation_module\.",
    )


def _simple_shot(mark: str, resized: float) -> Layout:
    return Layout(
        "mileyan/simple_shot",  # whose networks TIM and LaplacianShot have too
        mark,
        r"state_dict\.(encoder\.)?(conv|bn|layer)\d",
        {"Conv4": _CONV4, "ResNet": {"stem": "small", "last_stride": 2}},
        _pixels(*_IMAGENET, resized),
        r"state_dict\.(encoder\.)?(logits|fc)\.",
    )


LAYOUTS = (
    _deepbdc(r"state\.feature\.layer1\.0\.conv3\.", {"ResNet12": _RESNET12 | {"last_pool": False}}, 92 / 84),
    _deepbdc(r"state\.dcov\.", {"ResNet": {"stem": "imagenet", "last_stride": 1}}, 256 / 224, size=224),
    _closer_look(r"state\.feature\.trunk\.4\.C1\.", {"ResNet": {"stem": "imagenet", "last_stride": 2}}, size=224),
    _closer_look(r"state\.relation_module\.", {"LocalConv4": _RELATION}),
    _closer_look(r"state\.feature\.trunk\.0\.C\.", {"Conv4": _CONV4}),
    Layout(
        "yhu01/PT-MAP",  # S2M2's networks, which Distribution Calibration takes too
        r"state\.block1\.layer\.0\.",
        r"state\.(conv|block|bn)\d",
        {"WideResNet": {}},
        _CHEN,
        r"state\.linear\.|rotate\.",
        size=80,
    ),
    _feat(r"params\.encoder\.encoder\.0\.0\.", {"Conv4": _CONV4 | {"pooling": "max"}}, _IMAGENET),
    _feat(r"params\.encoder\.layer1\.0\.conv3\.", {"ResNet12": _RESNET12}, _MINI),
    Layout(
        "yaoyao-liu/meta-transfer-learning",
        r"params\.base_learner\.",
        r"params\.encoder\.",
        {"ResNet": {"depths": [0, 4, 4, 4], "width": 80, "stem": "small", "last_stride": 2}},
        _pixels([0.491373, 0.482353, 0.446667], [0.247059, 0.243529, 0.261569], 92 / 80),
        r"params\.pre_fc\.",
        _of_mtl,
        {"MTL": {"learned_head": True, "inner_steps": 100, "inner_lr": 0.01}},
        size=80,
    ),
    Layout(
        "Tsingularity/FRN",
        r"feature_extractor\.",
        r"feature_extractor\.",
        {"Conv4": _CONV4, "ResNet12": _RESNET12},
        _pixels(*_IMAGENET, 92 / 84),
        "cat_mat$",
        _of_frn,
    ),
    Layout(
        "kjunelee/MetaOptNet",
        r"embedding\.(layer1\.0\.conv3|encoder\.0\.block)\.",
        r"embedding\.",
        {"Conv4": _CONV4, "ResNet12": _RESNET12 | {"pooling": "flatten"}},
        _pixels(*_MINI),
        head=_renaming(scale="head.scale"),
        methods={"ProtoNet": {"learned_scale": True, "temperature": 1}, "R2D2": {"linear_scale": True}},
        on_cifar={"mean": [0.507362, 0.486690, 0.441089], "std": [0.267488, 0.256593, 0.276309]},
    ),
    Layout(
        "yinboc/few-shot-meta-baseline",
        r"model_sd\.encoder\.(layer1\.conv3|encoder\.0\.0)\.",
        r"model_sd\.encoder\.",
        {"Conv4": _CONV4, "ResNet12": _RESNET12 | {"widths": [64, 128, 256, 512]}},
        _pixels(*_IMAGENET),
        r"model_sd\.classifier\.",
        _renaming(scale="model_sd.temp"),
        size=80,
    ),
    Layout(
        "WangYueFt/rfs",
        r"model\.layer1\.0\.conv3\.",
        r"model\.layer\d",
        {"ResNet12": _RESNET12},
        _pixels(*_MINI),
        r"model\.classifier\.",
        on_cifar={"mean": [0.5071, 0.4867, 0.4408], "std": [0.2675, 0.2565, 0.2761]},
    ),
    Layout(
        "WenbinLee/DN4",
        r"state_dict\.features\.11\.weight",
        r"state_dict\.features\.",
        {"LocalConv4": {"padded": True, "slope": 0.2}},
        _pixels([0.5] * 3, [0.5] * 3, keep_aspect=False),
    ),
    Layout(
        "WenbinLee/DN4",
        r"model\.features\.features\.11\.weight",
        r"model\.features\.",
        {"LocalConv4": {"padded": True, "slope": 0.2}},
        _pixels([0.5] * 3, [0.5] * 3, 92 / 84),
    ),
    # They enlarge the images for a network that was trained as a classifier, and not for a ProtoNet.
    _simple_shot(r"state_dict\.(logits|fc)\.weight", 96 / 84),
    _simple_shot(r"state_dict\.(encoder\.)?conv4\.0\.weight", 1),
    Layout(
        "floodsung/LearningToCompare_FSL",
        r"layer4\.0\.bias",
        r"layer\d",
        {"LocalConv4": _RELATION},
        {"mean": [0.92206], "std": [0.08426], "crop": 1, "keep_aspect": False, "filter": "lanczos"},
        methods={"RelationNet": {"transductive": True, "class_map": "sum"}},
        compared=r"relation_module\.",
    ),
    Layout(
        "bertinetto/r2d2",
        r"adjust\.scale",
        r"encoder\.",
        {"JoinedConv4": {}},
        _pixels([0.0] * 3, [1.0] * 3, keep_aspect=False),
        head=_of_r2d2,
        methods={"R2D2": {"linear_scale": True, "penalty": 50, "penalty_per_example": True}},
    ),
)


def layout_of(tensors: Tensors) -> Layout | None:
    def occurs(pattern: str) -> bool:
        return any(re.match(pattern, name) for name in tensors)

    return next((each for each in LAYOUTS if occurs(each.mark) and occurs(each.backbone)), None)


def told_apart(tensors: Tensors) -> Tensors:
    """The Relation Network has two files, whose layers have the same names."""
    is_relation_module = tensors.keys() >= {"layer1.0.weight", "fc1.weight", "fc2.weight"}
    return {f"relation_module.{name}": value for name, value in tensors.items()} if is_relation_module else tensors
