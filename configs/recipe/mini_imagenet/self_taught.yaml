# @package _global_
# The schedule of prototypes. Not yet run.
defaults:
  - /recipe/mini_imagenet/prototypes
