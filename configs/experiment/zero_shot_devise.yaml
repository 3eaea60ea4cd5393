# @package _global_
# devise on CIFAR-FS's unseen classes
defaults:
  - override /budget: short
  - override /dataset: cifar_fs
  - override /method: devise
