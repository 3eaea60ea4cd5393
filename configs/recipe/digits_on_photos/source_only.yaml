# @package _global_
# As on mnist.
defaults:
  - /recipe/mnist/source_only
