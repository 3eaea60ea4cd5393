# @package _global_
# x
defaults:
  - /backbone: conv4
  - _self_

method: {inner_steps: 2, inner_lr: 0.5}
episode: {train_query: 2}
train: {steps: 3000, tasks_per_step: 8, val_every: 1000}
optimizer: {name: muon, lr: 1e-2, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {affine: 0.12}
