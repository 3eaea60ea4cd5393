# @package _global_
# Our own, for two cores: narrow layers, and a warm-up of the features that lasts to the end.
defaults:
  - /backbone: conv4
  - _self_

method: {hidden: 32, units: 8, warm_up: 1}
episode: {train_query: 3}
train: {steps: 4000, tasks_per_step: 8, val_every: 1000}
optimizer: {name: muon, lr: 1e-2, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {affine: 0.12}
