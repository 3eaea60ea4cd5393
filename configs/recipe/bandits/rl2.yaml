# @package _global_
# Our own, for two cores.
defaults:
  - /recipe/bandits/general
  - _self_

train: {steps: 2000, tasks_per_step: 256, tasks_per_chunk: 256, val_every: 500, val_episodes: 5000}
optimizer: {lr: 1e-2, clip_norm: 1}
schedule: {name: linear, warmup: 0.02}
