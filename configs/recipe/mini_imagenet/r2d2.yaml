# @package _global_
# From the pretrained run, for longer than the other second stages. The starting values suit its features.
defaults:
  - /recipe/mini_imagenet/matching
  - _self_

method: {penalty: 1, scale: 12}
episode: {train_way: 10, train_shot: 3, train_query: 4}
train: {steps: 1200, val_every: 1200, val_episodes: 500}
optimizer: {lr: 3e-3}
