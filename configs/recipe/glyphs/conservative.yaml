# @package _global_
# A first run, in a few minutes on two cores.
defaults:
  - /backbone: conv4
  - _self_

method: {inner_steps: 3}
optimizer: {lr: 3e-3}
