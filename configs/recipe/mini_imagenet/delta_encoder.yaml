# @package _global_
# Our own, for two cores. Validation is short, as it only picks among the last steps.
defaults:
  - /recipe/mini_imagenet/imaginary
  - _self_

train: {val_episodes: 100}
optimizer: {lr: 1e-3}
