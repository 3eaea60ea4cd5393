# @package _global_
# The same pretraining as for prototypes. Chen et al. train 5 epochs in batches of 16, at a constant 1e-3.
defaults:
  - /recipe/omniglot/prototypes
