# @package _global_
# The paper's recipe, which is also the default
defaults:
  - override /dataset: omniglot
  - override /method: maml
