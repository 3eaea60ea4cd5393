"""What is compared. Both sides of a case are built from its overrides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch

from benchmarks import agreement, ours, peers
from benchmarks.side import Work

Maker = Callable[[Sequence[str]], Work]

_PLAIN = (
    "budget=short pretrain=null train.steps=1000000 episode.train_way=null episode.train_shot=null "
    "episode.train_query=null augment.affine=0 augment.crop=0 augment.flip=false augment.jitter=0 augment.zoom=0 "
    "augment.sizes=null optimizer.name=adam optimizer.lr=1e-3 optimizer.weight_decay=0 schedule.name=constant "
    "schedule.warmup=0"
)
_PROTONET = f"method=protonet dataset=omniglot backbone=conv4 {_PLAIN}"
_MAML = f"method=maml method.zero_head=false method.inner_steps=1 method.inner_lr=0.4 {_PLAIN}"
MAML = f"{_MAML} dataset=omniglot backbone=conv4_strided train.tasks_per_step=32 episode.query=1"
_MAML_84 = (
    f"{_MAML} dataset=mini_imagenet backbone=conv4_32 method.inner_steps=5 method.inner_lr=0.01 train.tasks_per_step=4"
)
_AT_84 = f"dataset=mini_imagenet recipe=general {_PLAIN}"
# A step takes as long on these, and they need no download.
_GENERATED = {
    "dataset=omniglot": "dataset=glyphs",
    "dataset=mini_imagenet": "dataset=glyphs dataset._target_=benchmarks.ours.ColourGlyphs dataset.image_size=84 "
    "dataset.train_classes=64",
}
_FINETUNE = (
    "budget=short method=finetune dataset=omniglot eval.episodes=600 "
    "method.classifier=cosine method.inner_epochs=200 method.inner_lr=1e-4"  # EasyFSL's defaults
)
PROTONET_TESTING = f"{_PROTONET} eval.episodes=10000"


@dataclass(frozen=True)
class Case:
    overrides: str
    ours: Maker
    peers: dict[str, Maker]
    difference: Callable[[Sequence[str]], float]
    tolerance: float = 1e-6
    when_checked: str = ""  # overrides that shorten the check, which is in float64

    def words(self, generated: bool) -> list[str]:
        return " ".join(_GENERATED.get(word, word) if generated else word for word in self.overrides.split()).split()


def _protonet(overrides: str) -> Case:
    check = partial(agreement.in_training, peers.protonet_loss)
    return Case(overrides, ours.training_step, {"EasyFSL": peers.protonet_step}, check)


def _maml(overrides: str, tolerance: float = Case.tolerance) -> Case:
    losses = {"higher": peers.higher_loss, "plain loop": peers.loop_loss}
    makers: dict[str, Maker] = {name: partial(peers.maml_step, loss) for name, loss in losses.items()}
    return Case(overrides, ours.training_step, makers, partial(agreement.in_training, peers.higher_loss), tolerance)


CASES = {
    "protonet-20way": _protonet(f"{_PROTONET} episode.way=20 episode.query=5"),
    "protonet-60way": _protonet(f"{_PROTONET} episode.way=60 episode.shot=5 episode.query=5"),
    "protonet-84px": replace(
        _protonet(f"method=protonet {_AT_84} episode.way=20 episode.query=5"), when_checked="episode.way=3"
    ),
    "resnet12-84px": Case(
        f"method=prototypes backbone=resnet12 {_AT_84} train.batch_size=32",
        ours.training_step,
        {"channels-last torch": peers.pretraining_step},
        agreement.in_pretraining,
    ),
    "maml": _maml(MAML),
    "maml-compiled": _maml(f"{MAML} train.compile=true", tolerance=1e-2),
    "maml-5shot": _maml(f"{MAML} episode.shot=5 episode.query=5"),
    "maml-15query": _maml(f"{MAML} episode.query=15"),
    "maml-20way": _maml(f"{MAML} episode.way=20"),
    "maml-84px": replace(_maml(_MAML_84), when_checked="train.tasks_per_step=1 episode.query=2"),
    "embedding-84px": Case(
        f"method=protonet {_AT_84}",
        ours.embedding,
        {
            "plain torch": partial(peers.embedding, torch.contiguous_format),
            "channels-last torch": partial(peers.embedding, torch.channels_last),
        },
        agreement.in_embedding,
    ),
    "protonet-test": Case(PROTONET_TESTING, ours.testing, {"EasyFSL": peers.protonet_testing}, agreement.in_testing),
    "finetune-test": Case(
        _FINETUNE, ours.testing_on_features, {"EasyFSL": peers.finetune_testing}, agreement.in_testing
    ),
}
