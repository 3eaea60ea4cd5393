# @package _global_
# The short recipe
defaults:
  - override /budget: short
  - override /dataset: mini_imagenet
  - override /method: proto_maml
