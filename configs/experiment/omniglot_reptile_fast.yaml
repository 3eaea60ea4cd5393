# @package _global_
# The short recipe, compiled
defaults:
  - override /budget: short
  - override /dataset: omniglot
  - override /method: reptile

train: {compile: true}
