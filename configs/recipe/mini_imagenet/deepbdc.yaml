# @package _global_
# From the pretrained run. The starting values suit its features, and were chosen on validation.
defaults:
  - /recipe/mini_imagenet/triplet
  - _self_

method: {similarity: cosine, scale: 14}
optimizer: {lr: 2e-4}
