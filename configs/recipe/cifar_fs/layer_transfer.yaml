# @package _global_
# As for conservative. Not yet run.
defaults:
  - /recipe/cifar_fs/conservative
