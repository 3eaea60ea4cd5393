# @package _global_
# Our own, for two cores: three tasks and a hard one in each episode, and a shorter inner loop.
defaults:
  - /recipe/mini_imagenet/matching
  - _self_

method: {inner_steps: 10, inner_lr: 0.1}
episode: {train_way: 15, train_shot: 1, train_query: 3}
train: {steps: 300, val_every: 300, val_episodes: 600}
optimizer: {name: adam, lr: 3e-3}
