# @package _global_
# Our own, for two cores: from the pretrained run, which has twice the paper's filters, with a head that starts at zero.
defaults:
  - /recipe/mini_imagenet/triplet
  - _self_

method: {inner_steps: 5, inner_lr: 0.4, zero_head: true}
episode: {train_way: null, train_shot: null, train_query: 3}
train: {tasks_per_step: 3}
optimizer: {lr: 2e-4}
