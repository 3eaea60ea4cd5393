# @package _global_
# As for baseline. Not yet run.
defaults:
  - /recipe/mini_imagenet/baseline
