# Two 5x5 convolutions, without batch norm: DANN's network for digits
_target_: fewshot.backbones.small.Conv2
width: 32                 # the second has half as many again
