# @package _global_
# A first run, in a few minutes on two cores.
defaults:
  - /backbone: conv4_strided_flat
  - _self_

method: {inner_steps: 5, test_inner_steps: 10, inner_lr: 5e-3}
train: {tasks_per_step: 3}
