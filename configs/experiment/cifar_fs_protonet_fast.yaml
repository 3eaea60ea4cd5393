# @package _global_
# The short recipe
defaults:
  - override /budget: short
  - override /dataset: cifar_fs
  - override /method: protonet
