# @package _global_
# x
defaults:
  - /backbone: conv4_strided_flat
  - _self_

method: {inner_steps: 5, inner_batch: 10, test_inner_steps: 20}
train: {steps: 3000, val_every: 1000, val_episodes: 100}
