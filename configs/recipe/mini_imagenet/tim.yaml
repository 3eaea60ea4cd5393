# @package _global_
# The same pretraining as for prototypes, then the paper's settings. Not yet run.
defaults:
  - /recipe/mini_imagenet/prototypes
