# @package _global_
# The same pretraining as for prototypes. The paper takes 1,000 inner steps at 1e-4.
defaults:
  - /recipe/omniglot/prototypes
  - _self_

method: {inner_steps: 50, inner_lr: 1e-2}
