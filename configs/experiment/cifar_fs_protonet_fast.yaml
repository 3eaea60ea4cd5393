# @package _global_
# The default recipe, for two cores
defaults:
  - override /dataset: cifar_fs
  - override /method: protonet
