# Two hidden layers of ReLUs, for arrays of numbers
_target_: fewshot.backbones.small.MLP
