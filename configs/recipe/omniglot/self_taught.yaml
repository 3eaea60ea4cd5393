# @package _global_
# Our own, for two cores: about three epochs.
defaults:
  - /backbone: conv4
  - _self_

train: {steps: 1500, batch_size: 128, val_every: 500}
optimizer: {lr: 4e-3}
schedule: {name: cosine, warmup: 0.1}
