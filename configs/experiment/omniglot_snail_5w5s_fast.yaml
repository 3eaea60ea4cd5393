# @package _global_
# The short recipe, sized and trained for 5 shots
defaults:
  - override /budget: short
  - override /dataset: omniglot
  - override /method: snail
  - override /episode: 5w5s
