# @package _global_
# For any method that learns numbers.
defaults:
  - /backbone: mlp
  - _self_

episode: {way: 1, shot: 10, query: 10}
train: {steps: 10000, tasks_per_step: 25, val_every: 2000, val_episodes: 1000}
optimizer: {lr: 3e-3}
schedule: {name: linear}
