# @package _global_
# DN4's recipe. Not yet run.
defaults:
  - /recipe/mini_imagenet/dn4
