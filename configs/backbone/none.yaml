# No network, for bandits and for features that are given
_target_: fewshot.backbones.small.NoInputs
