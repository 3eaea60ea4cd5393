# @package _global_
# multitask on CIFAR-FS and Omniglot's training classes
defaults:
  - small/photos_to_characters
  - _self_
  - override /budget: short
  - override /dataset@source: cifar_fs
  - override /dataset: omniglot
  - override /method: multitask
  - override /backbone: conv4_32

method: {tune_backbone: true, inner_epochs: 30}
