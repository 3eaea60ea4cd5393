# @package _global_
# MAML's recipe. Not yet run.
defaults:
  - /recipe/mini_imagenet/maml
