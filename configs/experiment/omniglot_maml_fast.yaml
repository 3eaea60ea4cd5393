# @package _global_
# The short recipe, compiled
defaults:
  - override /budget: short
  - override /dataset: omniglot
  - override /method: maml

train: {compile: true}
