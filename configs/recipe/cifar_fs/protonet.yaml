# @package _global_
# Our own, for two cores: Muon, more ways and fewer examples of each than at test, and augmentation.
defaults:
  - /backbone: conv4
  - _self_

episode: {train_way: 32, train_shot: 2, train_query: 2}
train: {steps: 12000, val_every: 2000}
optimizer: {name: muon, lr: 1e-2, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {crop: 4, flip: true, jitter: 0.2}
