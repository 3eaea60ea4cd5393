# @package _global_
# Our own, for two cores: on the stored features of conse's classifier.
defaults:
  - /backbone: conv4
  - _self_

pretrain: zero_shot_conse
train: {steps: 2000, batch_size: 256, val_every: 250}
optimizer: {lr: 3e-3}
schedule: {name: linear, warmup: 0.05}
eval: {protocol: calibrated_stacking}
