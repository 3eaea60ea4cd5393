# @package _global_
# Mini-ImageNet's recipe, unchanged. Not yet run.
defaults:
  - /recipe/mini_imagenet/maml_pp
