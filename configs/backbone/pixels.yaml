# No network: the pixels are the features
_target_: fewshot.backbones.small.Pixels
