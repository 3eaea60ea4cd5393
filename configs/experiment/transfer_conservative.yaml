# @package _global_
# conservative from CIFAR-FS to Omniglot
defaults:
  - small/photos_to_characters
  - override /budget: short
  - override /dataset@source: cifar_fs
  - override /dataset: omniglot
  - override /method: conservative
  - override /backbone: conv4_32
