# @package _global_
# Our own, for two cores: the paper has no recipe for Omniglot. The maps are 5x5.
defaults:
  - /backbone: conv4_relation
  - _self_

method: {neighbours: 1}
episode: {train_way: 40, train_query: 1}
train: {steps: 3000, val_every: 1000}
optimizer: {name: muon, lr: 1e-2, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {affine: 0.12}
