# @package _global_
# Our own, for two cores: fewer tasks than the paper, at higher rates.
defaults:
  - /recipe/mini_imagenet/imaginary
  - _self_

method: {tuning_lr: 0.02}
episode: {train_way: null, train_query: 6}
train: {tasks_per_step: 4, tasks_per_chunk: 4}
optimizer: {lr: 1e-3, clip_norm: 1}
