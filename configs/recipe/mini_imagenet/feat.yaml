# @package _global_
# Our own, for two cores: on the stored features of the pretrained run.
defaults:
  - /recipe/mini_imagenet/imaginary
  - _self_

backbone: {frozen: true}
method: {contrast: 0.1, contrast_temperature: 64}
train: {steps: 1000, val_every: 500, val_episodes: 600}
optimizer: {lr: 1e-4}
