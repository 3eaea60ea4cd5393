# @package _global_
# ridge on CIFAR-FS's unseen classes
defaults:
  - override /budget: short
  - override /dataset: cifar_fs
  - override /method: ridge
