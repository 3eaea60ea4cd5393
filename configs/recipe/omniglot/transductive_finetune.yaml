# @package _global_
# The same pretraining as for prototypes. For two cores, only the new layer is tuned, on the features.
defaults:
  - /recipe/omniglot/prototypes
  - _self_

method: {inner_lr: 1e-2}
