# @package _global_
# layer_transfer from CIFAR-FS to Omniglot
defaults:
  - small/photos_to_characters
  - override /budget: short
  - override /dataset@source: cifar_fs
  - override /dataset: omniglot
  - override /method: layer_transfer
  - override /backbone: conv4_32
