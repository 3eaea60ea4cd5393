# @package _global_
# As for conservative. Not yet run.
defaults:
  - /recipe/omniglot/conservative
