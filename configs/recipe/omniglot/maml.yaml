# @package _global_
# Our own, for two cores. Finn et al. take 60,000 steps of 32 tasks with one query a class, Adam at a constant 1e-3,
# a random head, and no distortion. They test with 3 steps; here more than 1 gains a little at 1 shot, and
# overshoots at 5.
defaults:
  - /backbone: conv4_strided
  - _self_

method:
  inner_steps: 1
  inner_lr: 2.0
  zero_head: true
episode: {train_query: 3}
train: {steps: 24000, tasks_per_step: 8, val_every: 4000, val_episodes: 400}
optimizer: {name: muon, lr: 3e-3, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {affine: 0.1}
