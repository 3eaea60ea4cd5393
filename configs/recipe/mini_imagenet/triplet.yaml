# @package _global_
# Our own, for two cores: the last block of the pretrained run, on episodes of one shot.
defaults:
  - /recipe/mini_imagenet/matching
  - _self_

backbone: {trained_blocks: 1}
episode: {train_way: 16, train_shot: 1, train_query: 3}
train: {steps: 600, val_every: 600, val_episodes: 600}
optimizer: {name: adam, lr: 1e-3}
