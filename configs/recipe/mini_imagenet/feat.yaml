# @package _global_
# Our own, for two cores: on the stored features of the pretrained run, with a narrow attention, as they are not pooled.
defaults:
  - /recipe/mini_imagenet/imaginary
  - _self_

backbone: {frozen: true}
method: {size: 64, contrast_temperature: 64}
train: {steps: 3000, val_every: 1000, val_episodes: 600}
optimizer: {lr: 1e-3}
