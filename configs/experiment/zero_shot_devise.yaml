# @package _global_
# devise on CIFAR-FS's unseen classes
defaults:
  - override /dataset: cifar_fs
  - override /method: devise
