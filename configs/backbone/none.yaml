# For bandits, which have no inputs
_target_: fewshot.backbones.small.NoInputs
