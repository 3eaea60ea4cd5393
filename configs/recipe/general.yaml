# @package _global_
# For a method and a data set that have no recipe together.
defaults:
  - /backbone: conv4
