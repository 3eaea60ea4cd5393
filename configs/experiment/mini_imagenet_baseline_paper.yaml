# @package _global_
# The default recipe, which is the published one for 1 shot; wants a GPU
defaults:
  - override /dataset: mini_imagenet
  - override /method: baseline
