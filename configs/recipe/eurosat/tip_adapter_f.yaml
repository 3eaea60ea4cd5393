# @package _global_
# The authors' settings for this data set.
defaults:
  - /recipe/eurosat/general
  - _self_

method: {weight: 2, sharpness: 1, inner_epochs: 100}
