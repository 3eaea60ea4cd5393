# @package _global_
# Our own, for two cores, on a pooled network, which Reptile teaches much sooner than the paper's strided one.
# Nichol et al. take 100,000 steps with an inner rate of 1e-3, and 50 inner steps at test.
defaults:
  - /backbone: conv4_32
  - _self_

method: {inner_steps: 5, inner_batch: 10, test_inner_steps: 10, inner_lr: 3e-3}
train: {steps: 1400, val_every: 700, val_episodes: 100}
