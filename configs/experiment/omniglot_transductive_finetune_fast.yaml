# @package _global_
# The default recipe, for two cores
defaults:
  - override /dataset: omniglot
  - override /method: transductive_finetune
