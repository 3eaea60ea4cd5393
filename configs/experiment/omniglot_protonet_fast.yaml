# @package _global_
# The short recipe
defaults:
  - override /budget: short
  - override /dataset: omniglot
  - override /method: protonet
