# @package _global_
# The same classifier on raw pixels
defaults:
  - override /budget: short
  - override /dataset: omniglot
  - override /method: prototypes
  - override /backbone: pixels

train: {steps: 0}
