# @package _global_
# The same training as for conse.
defaults:
  - /recipe/cifar_fs/conse
