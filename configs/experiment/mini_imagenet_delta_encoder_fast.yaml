# @package _global_
# The default recipe, for two cores
defaults:
  - override /dataset: mini_imagenet
  - override /method: delta_encoder
