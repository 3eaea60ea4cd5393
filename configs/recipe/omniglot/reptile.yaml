# @package _global_
# Our own, for two cores. Nichol et al. take 100,000 outer steps without weight decay, with an inner rate of 1e-3, and
# sum a batch's losses. At test they take 50 steps on batches of 5, which here are too noisy at 5 shots.
defaults:
  - /backbone: conv4_strided_flat
  - _self_

method:
  inner_steps: 5
  inner_batch: 10
  test_inner_steps: 10
  test_inner_batch: 25
  inner_lr: 3e-3
  inner_reduction: mean
train: {steps: 36000, val_every: 6000, val_episodes: 400}
optimizer: {weight_decay: 5e-4}
