# Two 5x5 convolutions, without batch norm: DANN's network for digits
_target_: fewshot.backbones.small.Conv2
