# @package _global_
# Our own, for two cores. Snell et al. train with 5 queries, Adam at 1e-3 halved every 2,000 steps, and no distortion.
defaults:
  - /backbone: conv4
  - _self_

episode: {train_way: 120, train_query: 1}
train: {steps: 4000, val_every: 1000}
optimizer: {name: muon, lr: 1e-2, weight_decay: 0.1}
schedule: {name: linear, warmup: 0.05}
augment: {affine: 0.12}
