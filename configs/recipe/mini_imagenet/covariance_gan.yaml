# @package _global_
# Our own, for two cores: many queries of a class, from which to estimate its covariance. The last step is kept.
defaults:
  - /recipe/mini_imagenet/imaginary
  - _self_

episode: {train_way: 6, train_query: 16}
train: {val_every: 0}
optimizer: {momentum: 0.5}
