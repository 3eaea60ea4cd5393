# @package _global_
# x
defaults:
  - /backbone: conv4_strided
  - _self_

method: {inner_steps: 2, inner_lr: 1.0, zero_head: true}
episode: {train_query: 3}
train: {steps: 3000, tasks_per_step: 8, val_every: 1000}
optimizer: {name: muon, lr: 3e-3, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {affine: 0.1}
