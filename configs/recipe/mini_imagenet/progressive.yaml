# @package _global_
# As for conservative. Not yet run.
defaults:
  - /recipe/mini_imagenet/conservative
