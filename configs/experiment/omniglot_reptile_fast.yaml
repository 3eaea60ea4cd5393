# @package _global_
# The default recipe, compiled
defaults:
  - override /dataset: omniglot
  - override /method: reptile

train: {compile: true}
