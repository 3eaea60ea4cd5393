# @package _global_
# A first run, in about a minute on two cores.
defaults:
  - /backbone: conv4
  - _self_

method: {units: 96, rows: 32, heads: 1, warm_up: 1}
episode: {train_shot: 2}
train: {tasks_per_step: 6}
optimizer: {lr: 3e-3}
schedule: {name: cosine, warmup: 0.1}
