# @package _global_
# The paper's recipe, which is also the default
defaults:
  - override /dataset: mini_imagenet
  - override /method: matching
