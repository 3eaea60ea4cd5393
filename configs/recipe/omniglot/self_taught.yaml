# @package _global_
# Our own, for two cores: less than one epoch.
defaults:
  - /backbone: conv4
  - _self_

train: {steps: 1000, batch_size: 64, val_every: 250}
optimizer: {lr: 4e-3}
schedule: {name: cosine, warmup: 0.1}
