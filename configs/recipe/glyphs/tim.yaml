# @package _global_
# A first run, in about a minute on two cores.
defaults:
  - /backbone: conv4
  - _self_

method: {inner_steps: 20, inner_lr: 1e-2}
