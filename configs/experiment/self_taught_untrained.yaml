# @package _global_
# The same backbone and classifier, before any training
defaults:
  - override /budget: short
  - override /dataset: omniglot
  - override /method: self_taught

train: {steps: 0}
