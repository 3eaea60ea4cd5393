# @package _global_
# ridge on CIFAR-FS's unseen classes
defaults:
  - override /dataset: cifar_fs
  - override /method: ridge
