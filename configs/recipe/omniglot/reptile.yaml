# @package _global_
# Our own, for two cores. Nichol et al. take 100,000 plain outer steps, with an inner rate of 1e-3 and 50 inner steps
# at test, and sum a batch's losses.
defaults:
  - /backbone: conv4_strided_flat
  - _self_

method: {inner_steps: 5, inner_batch: 10, test_inner_steps: 10, inner_lr: 3e-3, inner_reduction: mean}
train: {steps: 36000, val_every: 6000, val_episodes: 400}
