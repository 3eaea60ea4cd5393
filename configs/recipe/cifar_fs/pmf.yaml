# @package _global_
# Not a recipe for training from scratch, whose rate would undo the pretrained weights.
defaults:
  - /recipe/mini_imagenet/pmf
