# @package _global_
# The default recipe, compiled
defaults:
  - override /dataset: omniglot
  - override /method: maml

train: {compile: true}
