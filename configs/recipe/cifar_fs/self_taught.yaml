# @package _global_
# The schedule of prototypes. Not yet run.
defaults:
  - /recipe/cifar_fs/prototypes
