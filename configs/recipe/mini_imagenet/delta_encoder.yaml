# @package _global_
# Our own, for two cores. The last step is kept.
defaults:
  - /recipe/mini_imagenet/imaginary
  - _self_

train: {val_every: 0}
optimizer: {lr: 1e-3}
