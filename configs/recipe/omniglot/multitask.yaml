# @package _global_
# The same pretraining as for prototypes. Not yet run.
defaults:
  - /recipe/omniglot/prototypes
