# @package _global_
# Our own, for two cores. Sung et al. take up to a million episodes of the tested way, with Adam at 1e-3.
defaults:
  - /backbone: conv4_relation
  - _self_

episode: {train_way: 20, train_query: 2}
train: {steps: 6000, val_every: 1500}
optimizer: {name: muon, lr: 1e-2, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {affine: 0.12}
