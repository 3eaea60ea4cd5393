# @package _global_
# A first run, in about a minute on two cores.
defaults:
  - /backbone: conv4
  - _self_

method: {hidden: 16, units: 8, warm_up: 1}
episode: {train_query: 2}
train: {tasks_per_step: 2}
optimizer: {lr: 3e-3}
schedule: {name: cosine, warmup: 0.1}
