# @package _global_
# The same pretraining as for prototypes.
defaults:
  - /recipe/omniglot/prototypes
